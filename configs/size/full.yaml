# @package _global_
# The paper's sizes, for GPUs. Runs with preset=paper use its encoder and schedule.
train: [preset=gpu, humanize.per_text=null, data.train=500, data.valid=500]
task1_texts: 5000
test_texts: 1500
with_models: true
patch: openai-community/roberta-base-openai-detector
methods: [paper]
