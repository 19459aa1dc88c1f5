# Joins the shards. Kubernetes cannot make one Job wait for another, so this one is held until you release it.
apiVersion: batch/v1
kind: Job
metadata:
  name: merge
spec:
  suspend: true
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: qagym-merge}
    spec:
      restartPolicy: Never
      containers:
        - name: qagym
          image: qagym
          command: [sh, -c, 'exec qagym merge runs/"$RUN_NAME"/shard-* --out runs/"$RUN_NAME"/merged']
          envFrom:
            - configMapRef: {name: run}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: runs, mountPath: /app/runs}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: runs}
