# @package _global_
# Adds the supervised contrastive loss.
coarse: {kind: coco}
coco: {contrast: scl}
