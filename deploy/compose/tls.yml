# Adds TLS on every port:  docker compose -f docker-compose.yml -f deploy/compose/tls.yml up
# ./tls holds ca.pem, and cert.pem and key.pem for the names env, grader and localhost. User 1000 must be able to read them.

x-service: &service
  environment:
    QAGYM_TLS_CERT: /tls/cert.pem
    QAGYM_TLS_KEY: /tls/key.pem
  volumes: ["./tls:/tls:ro"]

services:
  env: *service
  grader: *service
  prometheus:
    environment:
      SCHEME: https
      SSL_CERT_FILE: /tls/ca.pem
    volumes: ["./tls/ca.pem:/tls/ca.pem:ro"]
  runner:
    environment:
      QAGYM_TLS_CA: /tls/ca.pem
    volumes: ["./tls/ca.pem:/tls/ca.pem:ro"]
