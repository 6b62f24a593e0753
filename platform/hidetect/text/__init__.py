"""Canonical text, sentences, windows and the checks that a text can be judged."""
