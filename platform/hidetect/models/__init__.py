"""What a stage can be, and the runtimes that score with it."""
