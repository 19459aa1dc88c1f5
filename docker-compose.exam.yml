# Serves the exam in ./runs/exam, and publishes only its two ports. See docs/exam.md.
#
#   docker compose -f docker-compose.exam.yml run --rm exam create runs/exam --dataset quiz
#   docker compose -f docker-compose.exam.yml run --rm exam invite runs/exam NAME
#   docker compose -f docker-compose.exam.yml up --wait
#   docker compose -f docker-compose.exam.yml run --rm exam close runs/exam

# A project of its own, so that the proxy of docker-compose.yml can never lead to these services.
name: qagym-exam

services:
  image:
    extends: {file: docker-compose.yml, service: image}
    build:
      args:
        EXTRAS: ${QAGYM_EXTRAS:-mcp}

  env:
    extends: {file: docker-compose.yml, service: env}
    command: [qagym-env, --data-dir, data]
    networks: [backstage]

  grader:
    extends: {file: docker-compose.yml, service: grader}
    networks: [backstage]

  exam:
    extends: {file: docker-compose.yml, service: image}
    build: !reset null
    scale: 1
    user: ${QAGYM_UID:-1000}:${QAGYM_GID:-1000}
    entrypoint: [qagym, exam]
    command: [serve, "${QAGYM_EXAM:-runs/exam}"]
    environment:
      QAGYM_ENV: env:50051
      QAGYM_GRADER: grader:50052
      QAGYM_TOKEN:
      QAGYM_LOG_LEVEL:
    volumes: ["./runs:/app/runs"]
    networks: [default, backstage]
    ports:
      - ${QAGYM_EXAM_ADDRESS:-0.0.0.0}:${QAGYM_EXAM_PORT:-50053}:50053
      - ${QAGYM_EXAM_ADDRESS:-0.0.0.0}:${QAGYM_EXAM_HTTP_PORT:-8080}:8080
    healthcheck:
      test: [CMD, python, -m, qagym.serving.probe, "50053"]
      interval: 5s
      timeout: 30s
      start_period: 1m
    depends_on:
      env: {condition: service_healthy}
      grader: {condition: service_healthy}
      runs-folder: {condition: service_completed_successfully}
    restart: unless-stopped

  runs-folder:
    extends: {file: docker-compose.yml, service: runs-folder}

networks:
  backstage:
    internal: true  # no way in or out but through the exam

volumes:
  cache:
