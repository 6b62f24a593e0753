# @package studies.canonical
title: Without canonical text
runs: [ours, raw_text]
tests: [task2, homoglyphs, format_characters]
