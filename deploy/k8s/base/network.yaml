# Ingress and egress are denied unless a policy allows them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dns-and-object-store-only
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # S3 over HTTPS. Narrow this to your provider's ranges if you can.
    - to: [{ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}}]
      ports: [{port: 443}]
    - to: [{podSelector: {}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: locusmith-service}
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {locusmith/client: "true"}
      ports: [{port: grpc}]
    - from:
        - namespaceSelector:
            matchLabels: {locusmith/monitoring: "true"}
      ports: [{port: metrics}]
---
# Ray's nodes use many ports among themselves. Jobs are submitted on the head's port 8265.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray
spec:
  podSelector:
    matchLabels: {locusmith/ray: "true"}
  ingress:
    - from:
        - podSelector:
            matchLabels: {locusmith/ray: "true"}
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {locusmith/client: "true"}
      ports: [{port: 8265}]
