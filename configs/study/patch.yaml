# @package studies.patch
title: The patch (the paper's Figure 3)
runs: [unpatched, paper_patched, patched]
tests: [task1, task2]
