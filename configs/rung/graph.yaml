# @package _global_
# The coherence graph of entities instead.
coco: {lstm: false, contrast: none}
