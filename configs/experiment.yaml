# The runs and tests that the studies in study/ draw on. hidetect/evaluation/experiments.py has the schema.
defaults:
  - size: small
  - study: all
  - _self_

runs:
  # Task 1 trains on untouched text.
  paper_task1: {settings: [preset=paper, data.humanize=never, "data.train=${task1_texts}"]}
  ours_task1: {settings: [data.humanize=never, "data.train=${task1_texts}"]}
  # Task 2 trains on 500 texts of each class, and on their variants.
  paper: {settings: [preset=paper]}
  ours: {}
  paper_masked: {settings: [preset=paper], masked: true}
  ours_masked: {masked: true}
  # One stage alone. The paper trains each on all of Task 2's rows.
  coarse_alone: {settings: [preset=paper, only=coarse, coarse.humanized=true]}
  subdivision_alone: {settings: [preset=paper, only=subdivision]}
  ngram_alone: {settings: [only=coarse]}
  # One grain dropped, behind the same coarse stage.
  origin_only: {settings: [preset=paper, loss.method=0, loss.level=0, loss.humanized=0], coarse_from: paper}
  no_method: {settings: [preset=paper, loss.method=0], coarse_from: paper}
  no_level: {settings: [preset=paper, loss.level=0], coarse_from: paper}
  no_humanized: {settings: [preset=paper, loss.humanized=0], coarse_from: paper}
  no_contrast: {settings: [preset=paper, loss.contrastive=0], coarse_from: paper}
  # Our defaults with less of the contrastive loss, and with none.
  ours_less_contrast: {settings: [loss.contrastive=0.25]}
  ours_no_contrast: {settings: [loss.contrastive=0]}
  # The patch.
  unpatched: {model: "${patch}"}
  paper_patched: {settings: [preset=paper, "patch=${patch}"]}
  patched: {settings: ["patch=${patch}"]}
  # Each of our departures undone. Two of them need no training.
  raw_text: {settings: [reading.canonical=false]}
  clean_people: {settings: [humanize.human_text=false]}
  no_budget: {settings: [calibration.fpr=null], stages_from: ours}
  one_exit: {settings: [routing.human_exit=false], stages_from: ours}
  opening_only: {settings: [reading.window_characters=null], stages_from: ours}

masked: [delete_spaces, misspellings, repeat_sentences]

# Each test holds the human and the untouched AI texts, and the AI texts under these methods.
tests:
  task1: {}
  task2: {methods: "${methods}"}
  delete_spaces: {methods: [delete_spaces]}
  misspellings: {methods: [misspellings]}
  repeat_sentences: {methods: [repeat_sentences]}
  homoglyphs: {methods: [homoglyphs]}
  format_characters: {methods: [format_characters]}
  emoji_cogeneration: {methods: [emoji_cogeneration]}
  delete_punctuation+reorder: {methods: [delete_punctuation+reorder]}
  reorder+keyboard_typos: {methods: [reorder+keyboard_typos]}
  backtranslate+delete_spaces: {methods: [backtranslate+delete_spaces]}
  paraphrase+keyboard_typos: {methods: [paraphrase+keyboard_typos]}
  paraphrase+reorder: {methods: [paraphrase+reorder]}
  careless_people: {careless_people: true}
  buried: {buried: true}
