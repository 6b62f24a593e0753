# @package _global_
# The improved contrastive loss instead: all of CoCo.
coarse: {kind: coco}
coco: {contrast: icl}
