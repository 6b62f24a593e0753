# @package _global_
# Adds the supervised contrastive loss.
coco: {contrast: scl}
