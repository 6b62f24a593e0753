# @package _global_
# The detector that ships with hidetect. docs/model-card.md gives its corpus and the reasons.
name: built-in
encoder: distilbert/distilroberta-base
lora: 32
dropout: false
coarse:
  kind: ngram
subdivision:
  lr: 5e-4
  max_steps: 2600
  validations: 1
loss:
  contrastive: 0.25
routing:
  human_share: 0.85
  recall_cost: 0.1
  least_share: 0.5
calibration:
  margin: 0.5
corpus:
  labels:
    edited: ai # a model's rewrite of a person's text is what a paraphrasing attack looks like
splits:
  holdout: [scitldr_abstracts, wikipedia_condaqa, onestop_news, guides_handbooks, gum, shijaku_toefl, wildbench]
data:
  humanize: always
  train: 28000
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
    outfox: 4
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
