"""The attacks that disguise AI text."""
