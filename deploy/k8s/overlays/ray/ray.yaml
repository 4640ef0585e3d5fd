apiVersion: apps/v1
kind: Deployment
metadata:
  name: ray-head
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: ray-head}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ray-head}
    spec:
      containers:
        - name: ray
          # The head runs jobs' drivers and no tasks.
          args: [--head, --port=6379, --dashboard-host=0.0.0.0, --num-cpus=0, --disable-usage-stats]
          readinessProbe: {httpGet: {path: /api/gcs_healthz, port: 8265}, timeoutSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 12Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ray-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: ray-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ray-worker}
    spec:
      containers:
        - name: ray
          args: [--address=ray-head:6379, --num-cpus=2]
          readinessProbe: {httpGet: {path: /api/local_raylet_healthz, port: 52365}, timeoutSeconds: 5}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ray-head
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: ray-head}
  ports: [{name: gcs, port: 6379}, {name: jobs, port: 8265}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ray-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ray-worker}
