# Scrapes each replica by its own address. Docker's name server gives them all, so `--scale` needs no change here.
global:
  scrape_interval: 5s

scrape_configs:
  # The final dots keep the names from being tried under the host's search domains.
  - job_name: qagym-env
    dns_sd_configs: [{names: [env.], type: A, port: 9090, refresh_interval: 5s}]
    scheme: http
    tls_config: {server_name: env}
    authorization: {credentials_file: /tmp/token}

  - job_name: qagym-grader
    dns_sd_configs: [{names: [grader.], type: A, port: 9090, refresh_interval: 5s}]
    scheme: http
    tls_config: {server_name: grader}
    authorization: {credentials_file: /tmp/token}
