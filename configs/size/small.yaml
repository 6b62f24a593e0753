# @package _global_
# For two cores: two layers, short texts, 80 steps a stage, and no method that needs a model.
train:
  - encoder=distilbert/distilroberta-base
  - layers=2
  - max_tokens=128
  - lora=null
  - dropout=false
  - coarse.lr=1e-4
  - coarse.epochs=15
  - coarse.max_steps=80
  - coarse.validations=1
  - subdivision.lr=1e-4
  - subdivision.epochs=15
  - subdivision.max_steps=80
  - subdivision.validations=1
  - loss.contrastive=0.75 # the paper's, in our runs too
  - humanize.per_text=3
  - data.train=500
  - data.valid=100
  - data.calibration=300
  - data.test=10
  - data.validation_rows=32
task1_texts: 1500
test_texts: 150
with_models: false
patch: openai-community/roberta-base-openai-detector:max_tokens=128
methods:
  [delete_spaces, add_spaces, merge_words, capitalization, delete_punctuation, keyboard_typos, swap_characters,
   insert_characters, delete_characters, misspellings, insert_adverbs, irrelevant_sentences, repeat_sentences, reorder]
