apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: locusmith
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: locusmith-ray}
  headGroupSpec:
    # The head runs jobs' drivers and no tasks.
    rayStartParams: {num-cpus: "0", object-store-memory: "200000000"}
    template: &node
      metadata:
        labels: {locusmith/ray: "true"}
      spec:
        enableServiceLinks: false
        automountServiceAccountToken: false
        securityContext:
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: locusmith
            imagePullPolicy: IfNotPresent
            envFrom: [{configMapRef: {name: locusmith}}, {secretRef: {name: locusmith}}]
            resources:
              requests: {cpu: "2", memory: 4Gi}
              limits: {memory: 12Gi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts: [{name: tmp, mountPath: /tmp}]
        volumes: [{name: tmp, emptyDir: {}}]
  workerGroupSpecs:
    - groupName: workers
      # A fixed size. Ray's autoscaler would need access to the Kubernetes API from the head.
      replicas: &size 2
      minReplicas: *size
      maxReplicas: *size
      rayStartParams: {num-cpus: "2", object-store-memory: "200000000"}
      template: *node
