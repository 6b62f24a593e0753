"""How well a detector does on labelled text."""
