# @package _global_
defaults:
  [task1, task2, masked, unseen, hybrid, stages, grains, patch, cost, canonical, careless, budget, exits, documents, contrast]
