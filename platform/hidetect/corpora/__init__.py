"""Labelled corpora: formats, labels, splits and the audit."""
