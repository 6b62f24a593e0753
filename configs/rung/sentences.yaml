# @package _global_
# Adds a graph whose nodes are sentences.
coarse: {kind: coco}
coco: {nodes: sentences, lstm: false, contrast: none}
