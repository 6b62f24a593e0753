# @package _global_
# Adds a graph whose nodes are sentences.
coco: {nodes: sentences, lstm: false, contrast: none}
