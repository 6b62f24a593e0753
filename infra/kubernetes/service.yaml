# The scoring endpoint, at hidetect-serve-svc:8000. Edit `model` and apply again to swap detectors.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: hidetect
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options:
      host: 0.0.0.0
      port: 8000
      request_timeout_s: 600
    applications:
      - name: hidetect
        route_prefix: /
        import_path: serve_apps.detector:build
        args:
          model: s3://my-bucket/detectors/first
          ingress: {replicas: 2, max_replicas: 8, cpus: 1}
          coarse: {replicas: 2, max_replicas: 8, cpus: 1}
          # On GPUs: add `gpus: 1`, and the autoscaler starts the gpu group.
          subdivision: {replicas: 2, max_replicas: 16, cpus: 4}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
      secretName: hidetect-ray-token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # keeps the work off the head
      template:
        metadata: &pod
          labels:
            app.kubernetes.io/part-of: hidetect
        spec:
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: head
              image: &image hidetect:0.1.0
              envFrom: &storage
                - secretRef: {name: hidetect-storage, optional: true}
              env: &env
                - name: HIDETECT_API_KEY
                  valueFrom:
                    secretKeyRef: {name: hidetect-api, key: key}
              ports:
                - {name: gcs, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: metrics, containerPort: 8080}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "4", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 16
        template:
          metadata: *pod
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                envFrom: *storage
                env: *env
                ports:
                  - {name: serve, containerPort: 8000}
                resources:
                  limits: {cpu: "8", memory: 16Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        template:
          metadata: *pod
          spec:
            securityContext: *user
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *storage
                env: *env
                ports:
                  - {name: serve, containerPort: 8000}
                resources:
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
