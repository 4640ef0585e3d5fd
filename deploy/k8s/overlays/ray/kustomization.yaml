# The services with a Ray cluster of plain Deployments, which needs no operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: locusmith
resources: [../../base, ray.yaml]
patches:
  - {path: node.yaml, target: {kind: Deployment, name: ray-.*}}
