# @package studies.patch
title: The patch (the paper's Figure 3)
runs: [unpatched, patched]
tests: [task1, task2]
