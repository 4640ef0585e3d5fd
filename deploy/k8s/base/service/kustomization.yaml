# The resources common to all services. Each sibling directory adds a name and labels.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml]
