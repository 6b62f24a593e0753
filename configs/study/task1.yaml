# @package studies.task1
title: Task 1, people and AI (the paper's Table 1)
runs: [paper_task1, ours_task1]
tests: [task1]
