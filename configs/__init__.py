"""Hydra groups, shipped in the wheel as hidetect.configs."""
