# @package _global_
# Adds the attention LSTM.
coarse: {kind: coco}
coco: {contrast: none}
