# @package studies.documents
title: Reading only a text's opening
runs: [ours, opening_only]
tests: [task2, buried]
