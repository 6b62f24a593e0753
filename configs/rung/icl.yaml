# @package _global_
# The improved contrastive loss instead: all of CoCo.
coco: {contrast: icl}
