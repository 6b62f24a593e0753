# @package studies.careless
title: Without attacks on people's text
runs: [ours, clean_people]
tests: [task2, careless_people]
