# @package _global_
# The encoder alone.
coarse: {kind: encoder}
