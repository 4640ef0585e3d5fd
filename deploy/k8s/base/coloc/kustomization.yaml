apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
nameSuffix: -coloc
labels:
  - pairs: {app.kubernetes.io/component: coloc}
    includeSelectors: true
