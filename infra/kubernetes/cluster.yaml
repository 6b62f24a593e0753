# A standing cluster for `ray job submit`. Its workers come and go with the load.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: hidetect
spec:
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
            ports:
              - {name: gcs, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: metrics, containerPort: 8080}
            resources:
              limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 32
      template:
        metadata: *pod
        spec:
          securityContext: *user
          containers:
            - name: worker
              image: *image
              envFrom: *storage
              resources:
                limits: {cpu: "8", memory: 16Gi}
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 64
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
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
