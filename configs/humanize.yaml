# Settings of `hidetect humanize`. docs/humanize.md lists them all.
methods: rules
per_text: null
human_text: true
seed: 0
model_set: standard
