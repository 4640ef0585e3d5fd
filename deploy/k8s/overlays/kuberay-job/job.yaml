apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rebuild
spec:
  # The submitter's shell expands these from the ConfigMap, so the job uses the services' store.
  entrypoint: locusmith run --config "$LOCUSMITH_CONFIG" --out "$LOCUSMITH_STORE"
  clusterSelector: {ray.io/cluster: locusmith}
  # The operator's default submitter pod would not meet Pod Security `restricted`.
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: locusmith
          imagePullPolicy: IfNotPresent
          envFrom: [{configMapRef: {name: locusmith}}]
          env:
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: locusmith-ray, key: auth_token}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
