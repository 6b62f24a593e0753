# @package studies.cost
title: Cost (the paper's Table 7)
runs: [subdivision_alone, paper, ours]
tests: []
