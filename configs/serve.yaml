# The defaults are those of hidetect.cluster.serve_settings.ServeSettings. docs/serve.md lists them.
{}
