# Trains on a cluster of its own. Keep the gpu group's size equal to workers=: each takes one GPU.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: hidetect-train
spec:
  entrypoint: >-
    python jobs/train.py s3://my-bucket/corpus s3://my-bucket/detectors/first
    preset=gpu workers=4 subdivision.batch=256 deepspeed=zero2
  # A retry gets a new cluster and resumes from OUT, so OUT must not change between tries.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
      secretName: hidetect-ray-token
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
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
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
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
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
  submitterPodTemplate:
    metadata: *pod  # the label lets it through the NetworkPolicy
    spec:
      restartPolicy: Never
      securityContext: *user
      containers:
        - name: submitter
          image: *image
          resources:
            limits: {cpu: "1", memory: 1Gi}
