# @package studies.hybrid
title: Hybrid attacks (the paper's Table 2)
runs: [paper, ours]
tests: [delete_punctuation+reorder, reorder+keyboard_typos, backtranslate+delete_spaces, paraphrase+keyboard_typos,
  paraphrase+reorder]
