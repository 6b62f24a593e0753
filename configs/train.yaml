# The settings and their defaults are in hidetect/training/config.py. These groups override them.
defaults:
  - preset: laptop
  - rung: null
  - deepspeed: zero0
  - precision: auto
  - _self_
