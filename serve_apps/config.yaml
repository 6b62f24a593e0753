# From the repository's root, on a running cluster: serve run serve_apps/config.yaml
proxy_location: EveryNode
http_options:
  # On any other address the API answers only with HIDETECT_API_KEY, set on every node.
  host: 127.0.0.1
  port: 8000
  request_timeout_s: 600
applications:
  - name: hidetect
    route_prefix: /
    import_path: serve_apps.detector:build
    args:
      model: null  # a folder on every node, or an s3:// URL; null is the built-in detector
      ingress: {replicas: 1}
      coarse: {replicas: 1}
      subdivision: {replicas: 1, max_replicas: 4, cpus: 1}
