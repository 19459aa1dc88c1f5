# How both services' pods are replaced. See docs/upgrading.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      terminationGracePeriodSeconds: 90  # the wait below, and the drain
      containers:
        - name: qagym
          lifecycle:
            # The pod serves on while clients forget it: 30 s in the cluster's DNS, 30 s in gRPC's, 10 s of a connection.
            preStop:
              exec: {command: [sleep, "75"]}
