# mcpvigil with Prometheus and Alertmanager. From the project's root:
#   MCP_UPSTREAM=http://host.docker.internal:3000/mcp docker compose -f configs/deploy/compose.yaml up
# The three share one network namespace, so the example configs work unchanged.
name: mcpvigil
services:
  mcpvigil:
    build: ../..
    command: [serve, --upstream, "${MCP_UPSTREAM:?set it to the URL of your MCP server}"]
    environment: [MCPVIGIL_ADMIN_TOKEN]
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports:
      - 127.0.0.1:8470:8470 # agents
      - 127.0.0.1:8471:8471 # metrics, API and web view
      - 127.0.0.1:9090:9090 # Prometheus
      - 127.0.0.1:9093:9093 # Alertmanager
    volumes: [data:/data]
    read_only: true
    stop_grace_period: 45s
    restart: unless-stopped
  prometheus:
    image: prom/prometheus:v2.42.0
    network_mode: service:mcpvigil
    volumes:
      - ../prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../alerts.yml:/etc/prometheus/alerts.yml:ro
    restart: unless-stopped
  alertmanager:
    image: prom/alertmanager:v0.25.0
    network_mode: service:mcpvigil
    volumes: [../alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro]
    restart: unless-stopped
volumes:
  data:
