# @package studies.grains
title: Each grain dropped (the paper's Table 11)
runs: [no_contrast, origin_only, no_method, no_level, no_humanized, paper]
tests: [task2]
