# @package _global_
# For one GPU or many: an n-gram coarse stage, and all of RoBERTa for the rest.
encoder: FacebookAI/roberta-base
memory_tokens: 16384
coarse:
  kind: ngram
  batch: 64
subdivision:
  batch: 64
  epochs: 4
  validations: 8
  patience: 3
routing:
  least_share: 0.5
data:
  crops: 4
  valid: 5000
  test: 10000
  validation_rows: 4096
