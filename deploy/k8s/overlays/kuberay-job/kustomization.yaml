# The KubeRay overlay, and a RayJob that rebuilds the store on its cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: locusmith
resources: [../kuberay, job.yaml]
