# The services with a RayCluster, for clusters that run the KubeRay operator (1.7 or later).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: locusmith
resources: [../../base, cluster.yaml]
