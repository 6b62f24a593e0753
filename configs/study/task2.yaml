# @package studies.task2
title: Task 2, with humanized AI (the paper's Table 1)
runs: [paper, ours]
tests: [task2]
