apiVersion: apps/v1
kind: Deployment
metadata:
  name: locusmith
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: locusmith-service}
  template:
    metadata:
      labels: {app.kubernetes.io/name: locusmith-service}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          image: locusmith
          imagePullPolicy: IfNotPresent
          command: [locusmith, serve, $(SERVICE), --store, $(LOCUSMITH_STORE)]
          args: [--listen, "0.0.0.0:50051", --metrics, "0.0.0.0:9090", --max-calls, "2"]
          env:
            - name: SERVICE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}
          envFrom: [{configMapRef: {name: locusmith}}, {secretRef: {name: locusmith}}]
          ports: [{name: grpc, containerPort: 50051}, {name: metrics, containerPort: 9090}]
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {grpc: {port: 50051}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50051}, periodSeconds: 20, timeoutSeconds: 15}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata:
  name: locusmith
spec:
  selector: {app.kubernetes.io/name: locusmith-service}
  ports: [{name: grpc, port: 50051, appProtocol: kubernetes.io/h2c}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: locusmith
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: locusmith}
  minReplicas: 1
  maxReplicas: 16
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: locusmith
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: locusmith-service}
