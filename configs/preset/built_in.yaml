# @package _global_
# The detector that ships with hidetect. docs/model-card.md gives its corpus and the reasons.
name: built-in
# It has learnt what sampled text looks like, which carries over to generators whose style is new.
encoder: openai-community/roberta-base-openai-detector
layers: 8
lora: 32
dropout: false
head: linear # the tanh head levels off, and ties plain AI text with the hardest people
coarse:
  kind: ngram
ngram:
  max_examples: 150000
subdivision:
  batch: 32
  lr: 4e-4
  max_steps: 1600
  validations: 1
loss:
  contrastive: 0.25
routing:
  human_share: 0.85
  recall_cost: 0.1
  ai_margin: 3.0
  least_share: 0.6
calibration:
  margin: 0.875
corpus:
  labels:
    edited: ai # a model's rewrite of a person's text is what a paraphrasing attack looks like
splits:
  holdout: [scitldr_abstracts, wikipedia_condaqa, onestop_news, guides_handbooks, gum, shijaku_toefl, wildbench]
humanize:
  # Both classes get about as many slips, so that a slip says nothing of the author.
  methods:
    [delete_spaces, add_spaces, merge_words, capitalization, delete_punctuation, keyboard_typos, swap_characters,
     insert_characters, delete_characters, misspellings, insert_adverbs, delete_articles]
data:
  humanize: always
  careless_share: 0.5
  crops: 3
  train: 36000
  valid: 1500
  calibration: 6000
  test: 1000
  validation_rows: 512
  # To these stages, base models of 2019 to 2022 read like people: learning them would flag people too.
  skip_generators: [gpt2, gpt2-xl, gptj, gpt-j-6B, gptneo, gpt-neo-2.7B, gpt-neox-20b, opt-2.7b, llama]
  mix:
    # Sources that pair the classes teach authorship rather than register.
    biscope: 5
    gecscore: 4
    outfox/human: 4
    outfox/ai: 3
    glimpse: 2
    hc3: 2
    imbd: 2
    l2r/human: 4
    l2r/ai: 3
    fastdetectgpt/human: 2
    fastdetectgpt/ai: 4
    adv_paraphrase: 2
    raid_abstracts: 2
    # Held out, these stand for new text in the calibration.
    scitldr_abstracts: 6
    wikipedia_condaqa: 6
    onestop_news: 4
    guides_handbooks: 4
    gum: 4
    shijaku_toefl: 4
    wildbench: 3
