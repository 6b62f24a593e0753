# The settings and their defaults are in hidetect/training/config.py. These groups override them.
defaults:
  - preset: laptop
  - deepspeed: zero0
  - precision: auto
  - _self_
