# @package studies.stages
title: Each stage alone (the paper's Table 10)
runs: [coarse_alone, subdivision_alone, paper, ngram_alone, ours]
tests: [task1, task2]
