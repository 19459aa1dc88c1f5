# Adds TLS on an exam's ports:  docker compose -f docker-compose.exam.yml -f deploy/compose/exam-tls.yml up
# ./tls holds cert.pem and key.pem, for the name that candidates use. The exam's user must be able to read them.

services:
  exam:
    environment:
      QAGYM_TLS_CERT: /tls/cert.pem
      QAGYM_TLS_KEY: /tls/key.pem
    volumes: ["./tls:/tls:ro"]
