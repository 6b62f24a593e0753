# Scans on a cluster of its own. Workers may be spot instances: a lost chunk is scored again.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: hidetect-scan
spec:
  entrypoint: >-
    python jobs/scan.py s3://my-bucket/dumps s3://my-bucket/scans/first
    --model s3://my-bucket/detectors/first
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
        replicas: 8
        minReplicas: 8
        maxReplicas: 8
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
