# @package studies.contrast
title: The contrastive loss in our defaults
runs: [ngram_alone, ours_no_contrast, ours_less_contrast, ours]
tests: [task2]
