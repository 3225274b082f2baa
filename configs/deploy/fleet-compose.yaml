# A small fleet: a broker, a collector and two replicas. From the project's root:
#   MCP_UPSTREAM=http://host.docker.internal:3000/mcp docker compose -f configs/deploy/fleet-compose.yaml up
# In production each replica sits beside a server of its own, and the broker has TLS and credentials.
name: mcpvigil-fleet

x-member: &member
  build: ../..
  depends_on: [nats]
  environment: [MCPVIGIL_ADMIN_TOKEN, MCPVIGIL_FLEET_KEY]
  extra_hosts: ["host.docker.internal:host-gateway"]
  read_only: true
  stop_grace_period: 45s
  restart: unless-stopped

services:
  nats:
    image: nats:2.15.3
    command: [-js, -sd, /data]
    volumes: ["nats:/data"]
    restart: unless-stopped
  collector:
    <<: *member
    command: [serve, "--nats=nats://nats:4222", --role=collector, --member-name=collector]
    ports: ["127.0.0.1:8471:8471"] # metrics, API and web view
    volumes: ["collector:/data"]
  replica-1:
    <<: *member
    command: [serve, "--nats=nats://nats:4222", --role=replica, --member-name=replica-1, --upstream, &upstream "${MCP_UPSTREAM:?set it to the URL of your MCP server}"]
    ports: ["127.0.0.1:8481:8470"]
    volumes: ["replica-1:/data"]
  replica-2:
    <<: *member
    command: [serve, "--nats=nats://nats:4222", --role=replica, --member-name=replica-2, --upstream, *upstream]
    ports: ["127.0.0.1:8482:8470"]
    volumes: ["replica-2:/data"]

volumes:
  nats:
  collector:
  replica-1:
  replica-2:
