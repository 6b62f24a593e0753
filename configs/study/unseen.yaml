# @package studies.unseen
title: Unseen attacks (the paper's Table 2)
runs: [paper, ours]
tests: [homoglyphs, format_characters, emoji_cogeneration]
