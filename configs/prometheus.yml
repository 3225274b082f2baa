# Prometheus for an mcpvigil on the same machine, with its default ports.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]
scrape_configs:
  - job_name: mcpvigil
    static_configs:
      - targets: ["127.0.0.1:8471"]
