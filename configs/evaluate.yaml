# The settings and their defaults are EvaluateSettings in hidetect/cluster/evaluate.py.
{}
