# `docker compose up` plays and grades the default tasks, and leaves the services running. See docs/compose.md.
# It needs Docker Compose 2.26 or newer.

x-hardened: &hardened
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates, unlike the default

x-program: &program
  <<: *hardened
  image: ${QAGYM_IMAGE:-${COMPOSE_PROJECT_NAME}:local}
  pull_policy: never
  depends_on: [image]

# A variable with no value is passed on from the shell or .env, if it is set there.
x-settings: &settings
  QAGYM_TOKEN:
  QAGYM_LOG_LEVEL:
  QAGYM_HANG_SECONDS:

x-health: &health
  interval: 5s
  timeout: 30s  # starting Python is most of a check, and is slow on a busy machine
  retries: 6
  start_period: 2h  # the env service first reads every data set, and indexes each new corpus

x-services-ready: &services-ready
  env: {condition: service_healthy}
  grader: {condition: service_healthy}

services:
  # Builds the image for whichever program is started, and has no container. Given to each, it would be built thrice.
  image:
    <<: *program
    depends_on: []
    scale: 0
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-python:3.11-slim}
        EXTRAS: ${QAGYM_EXTRAS:-}

  env:
    <<: *program
    scale: ${QAGYM_ENV_REPLICAS:-1}
    command: [qagym-env, --http-port, "8000", --metrics-port, "9090", --fleet, env, --data-dir, data]
    environment:
      <<: *settings
      QAGYM_WORKERS: ${QAGYM_ENV_WORKERS:-1}
      QAGYM_MAX_EPISODES:
      QAGYM_MAX_EPISODE_MB:
      QAGYM_READY_MB:
      QAGYM_MAX_STREAMS:
      QAGYM_IDLE_SECONDS:
      QAGYM_CACHE_DIR: /cache
    volumes: ["./data:/app/data:ro", "cache:/cache"]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, qagym.serving.probe, "50051"]
    restart: unless-stopped

  grader:
    <<: *program
    scale: ${QAGYM_GRADER_REPLICAS:-1}
    command: [qagym-grader, --metrics-port, "9090"]
    environment:
      <<: *settings
      QAGYM_WORKERS: ${QAGYM_GRADER_WORKERS:-1}
      # The judge. Its address and key go to no other service. See docs/judge.md.
      QAGYM_JUDGE:
      QAGYM_JUDGE_URL:
      QAGYM_JUDGE_API_KEY:
      QAGYM_JUDGE_CONCURRENCY:
      QAGYM_JUDGE_QUEUE:
      QAGYM_JUDGE_TIMEOUT:
      QAGYM_JUDGE_MAX_TOKENS:
      QAGYM_JUDGE_EXTRA_BODY:
    extra_hosts: ["host.docker.internal:host-gateway"]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, qagym.serving.probe, "50052"]
    restart: unless-stopped

  runner:
    <<: *program
    user: ${QAGYM_UID:-1000}:${QAGYM_GID:-1000}
    # One container has one run. `restart` and `up` start an exited container again, and a new run may cost money.
    entrypoint:
      - sh
      - -c
      - |
        for own in runs/*-"$$HOSTNAME"; do :; done
        [ -d "$$own" ] || own=runs/$$(date +%Y%m%d-%H%M%S)-$$HOSTNAME
        QAGYM_OUT=$${QAGYM_OUT:-$$own} exec qagym "$$@"
      - qagym
    command: [run]
    environment:
      <<: *settings
      # Not through the proxy: the client looks these names up itself, and spreads its work over the replicas.
      QAGYM_ENV: env:50051
      QAGYM_GRADER: grader:50052
      QAGYM_AGENT: ${QAGYM_AGENT:-${MODEL_NAME:+llm}}
      QAGYM_EPISODES:
      QAGYM_CONCURRENCY:
      QAGYM_JUDGE:
      # The model and its key, which no other service gets. docs/llm.md says which key goes where.
      API_BASE_URL:
      MODEL_NAME:
      QAGYM_API_KEY:
      HF_TOKEN:
      OPENAI_BASE_URL:
      OPENAI_API_BASE:
      OPENAI_API_KEY:
      AZURE_OPENAI_ENDPOINT:
      AZURE_OPENAI_API_KEY:
      QAGYM_BASE_URL:
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["./data:/app/data:ro", "./runs:/app/runs"]
    depends_on:
      <<: *services-ready
      runs-folder: {condition: service_completed_successfully}
    restart: "no"

  # A host port can belong to only one container, so the replicas share this one.
  proxy:
    <<: *hardened
    image: ${PROXY_IMAGE:-nginx:stable}
    user: "65534:65534"
    entrypoint: [nginx, -e, stderr, -c, /etc/nginx/qagym.conf]
    stop_signal: SIGTERM
    volumes: ["./deploy/compose/nginx.conf:/etc/nginx/qagym.conf:ro"]
    ports:
      - 127.0.0.1:${QAGYM_ENV_PORT:-50051}:50051
      - 127.0.0.1:${QAGYM_GRADER_PORT:-50052}:50052
      - 127.0.0.1:${QAGYM_HTTP_PORT:-8000}:8000
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8001"]
    depends_on: *services-ready
    restart: unless-stopped

  # Only with `--profile monitoring`. See docs/monitoring.md.
  prometheus:
    <<: *hardened
    profiles: [monitoring]
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    user: "65534:65534"
    # Its configuration can read no variable, so the token and the scheme are filled in here.
    entrypoint:
      - sh
      - -ec
      - |
        printf %s "$${QAGYM_TOKEN:-none}" >/tmp/token
        sed "s/scheme: http/scheme: $${SCHEME:-http}/" /etc/qagym/prometheus.yml >/tmp/prometheus.yml
        exec prometheus --config.file /tmp/prometheus.yml --storage.tsdb.path /prometheus "$$@"
      - prometheus
    command: [--storage.tsdb.retention.size, 2GB]
    environment:
      QAGYM_TOKEN:
    volumes: ["./deploy/compose/prometheus.yml:/etc/qagym/prometheus.yml:ro", "metrics:/prometheus"]
    ports: ["127.0.0.1:${QAGYM_PROMETHEUS_PORT:-9090}:9090"]
    restart: unless-stopped

  # Lets the runner write to ./runs, and exits. Only this container is root, and it has no network.
  runs-folder:
    <<: *hardened
    image: ${BASE_IMAGE:-python:3.11-slim}
    cap_add: [CHOWN, FOWNER]
    network_mode: none
    attach: false  # else its exit would end `up --exit-code-from runner`
    command: [python, /share_runs.py, /runs, "${QAGYM_UID:-1000}"]
    volumes: ["./deploy/compose/share_runs.py:/share_runs.py:ro", "./runs:/runs"]

volumes:
  cache:  # search indexes, which the env replicas share; `down --volumes` removes them
  metrics:  # what Prometheus has scraped
