# A single MinIO server, for trying Locusmith out. MinIO is no longer maintained and publishes no
# current image: set `minio` under `images:` to a build that you trust.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [minio.yaml]
patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: locusmith}
      data: {AWS_ENDPOINT_URL: "http://minio:9000"}
