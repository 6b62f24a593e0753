# @package _global_
# HiDet as published, without any of our departures from it.
encoder: princeton-nlp/unsup-simcse-roberta-base
coarse:
  kind: encoder
  humanized: false
  lr: 2e-5
  warmup: 2000
  epochs: 15
  validations: 15
subdivision:
  lr: 1e-5
  warmup: 1000
  epochs: 15
  validations: 15
reading:
  canonical: false
  window_characters: null
routing:
  fitted: false
  least_share: 0.0
calibration:
  fpr: null
humanize:
  human_text: false
data:
  crops: null
