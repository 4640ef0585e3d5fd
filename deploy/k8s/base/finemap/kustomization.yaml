apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -finemap
labels:
  - pairs: {app.kubernetes.io/component: finemap}
    includeSelectors: true
