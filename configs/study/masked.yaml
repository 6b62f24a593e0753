# @package studies.masked
title: Attacks left out of training (the paper's Table 2)
runs: [paper_masked, ours_masked]
tests: [delete_spaces, misspellings, repeat_sentences]
