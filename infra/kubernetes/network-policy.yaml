# Whoever reaches Ray's own ports with its token can run code, so only the cluster's pods and the operator do.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hidetect
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: hidetect}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: hidetect}
    # The operator submits jobs, deploys the service and checks its health.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: ray-system}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
      ports:
        - {protocol: TCP, port: 8265}
        - {protocol: TCP, port: 8000}
    # Callers of the API, your ingress controller among them.
    - from:
        - namespaceSelector:
            matchLabels: {hidetect/client: "true"}
      ports:
        - {protocol: TCP, port: 8000}
    # Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {protocol: TCP, port: 8080}
