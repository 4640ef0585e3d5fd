apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -genes
labels:
  - pairs: {app.kubernetes.io/component: genes}
    includeSelectors: true
patches:
  # PoPS with the paper's full features needs about 8 GB.
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 12Gi}
