apiVersion: v1
kind: ConfigMap
metadata:
  name: locusmith
data:
  LOCUSMITH_STORE: s3://locusmith/store
  # The studies that the RayJob runs.
  LOCUSMITH_CONFIG: s3://locusmith/inputs/studies.yaml
  LOCUSMITH_SERVICES: finemap=locusmith-finemap:50051,coloc=locusmith-coloc:50051,genes=locusmith-genes:50051,l2g=locusmith-l2g:50051
  # Long enough for a pod to be replaced.
  LOCUSMITH_RETRY_SECONDS: "300"
