# @package _global_
# For a few CPU cores: an n-gram coarse stage, and adapters on a small encoder for the rest.
encoder: distilbert/distilroberta-base
lora: 16
dropout: false # drawing its masks takes a quarter of a CPU's time
coarse:
  kind: ngram
  lr: 5e-4
  epochs: 1
subdivision:
  lr: 5e-4
  epochs: 1
  max_steps: 2000
  validations: 2
loss:
  contrastive: 0.25 # more does not help a short run (docs/experiments.md)
data:
  valid: 500
  calibration: 2000
  test: 1000
  validation_rows: 128
