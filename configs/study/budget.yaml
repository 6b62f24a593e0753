# @package studies.budget
title: Without a false-positive budget
runs: [ours, no_budget]
tests: [task2, careless_people]
