apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -l2g
labels:
  - pairs: {app.kubernetes.io/component: l2g}
    includeSelectors: true
