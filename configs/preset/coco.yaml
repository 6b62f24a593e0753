# @package _global_
# CoCo by itself, with the poster's encoder and schedule. docs/coco.md has a smaller size for a laptop.
encoder: FacebookAI/roberta-base
only: coarse
coarse:
  kind: coco
  lr: 1e-5
  weight_decay: 0.01
  epochs: 15
  validations: 15
  patience: 3
data:
  valid: 500
  calibration: 2000
  test: 1000
  validation_rows: 256
