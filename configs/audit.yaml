# Settings of `hidetect audit`. docs/inputs.md has the keys under `corpus`.
gap: 0.1
tokens: 10
