# kubectl apply -k deploy/kubernetes        See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: qagym

resources:
  - namespace.yaml
  - env.yaml
  - grader.yaml
  - runner.yaml
  - merge.yaml

# Build the Dockerfile, push it where your nodes can pull it, and name it here.
images:
  - name: qagym
    newName: qagym
    newTag: 1.1.0

# A Job's pods cannot be changed, so for another run delete both Jobs and give a new name here.
configMapGenerator:
  - name: run
    literals:
      - RUN_NAME=first
      - QAGYM_EPISODES=100

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: rollout.yaml
    target: {kind: Deployment}

# The number of shards is written once, as the Job's completions.
replacements:
  - source: {kind: Job, name: runner, fieldPath: spec.completions}
    targets:
      - select: {kind: Job, name: runner}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=SHARD].value"]
        options: {delimiter: /, index: 1}
