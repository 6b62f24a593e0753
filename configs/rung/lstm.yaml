# @package _global_
# Adds the attention LSTM.
coco: {contrast: none}
