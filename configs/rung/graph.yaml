# @package _global_
# The coherence graph of entities instead.
coarse: {kind: coco}
coco: {lstm: false, contrast: none}
