# @package studies.exits
title: Without the human exit
runs: [ours, one_exit]
tests: [task2]
