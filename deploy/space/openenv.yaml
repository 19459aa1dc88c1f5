spec_version: 1
name: qagym
type: space
runtime: aiohttp
app: env_service.cli:main
port: 8000
validation:
  reward:
    # An annotation step earns its change in quality over (1 - initial quality), and that divisor is 0.1 or more.
    range: [-10.0, 10.0]
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 1024
    episode_timeout_s: 600.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [question-answering, annotation-review]
