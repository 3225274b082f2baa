# Every key of mcpvigil's config. Only "targets" is needed: a key that is set
# here shows its default, and one that is commented out shows an example.
#   mcpvigil config check FILE
#   mcpvigil serve --config FILE
# ${NAME} and ${NAME:-default} read the environment, and ${file:PATH} a file.
# Relative paths start at this file's folder.

listen: 127.0.0.1:8470        # agents
admin_listen: 127.0.0.1:8471  # metrics, health checks, the API and the web view
# external_url: https://mcpvigil.example.com  # where people reach admin_listen, for the links in alerts
# forward_listen: 127.0.0.1:8472  # also be an HTTP(S)_PROXY for the targets
# tunnel: [auth.example.com]      # other hosts that it lets through unread
# data_dir: /var/lib/mcpvigil
# tls: {cert_file: cert.pem, key_file: key.pem}
# admin_tls: {cert_file: cert.pem, key_file: key.pem}
# admin_tokens:  # besides the admin token; see docs/reference/api.md#access
#   - {name: dev, role: viewer, token: "${DEV_TOKEN:-a-long-random-value}"}  # or operator
# admin_sso:     # sign in by a header from an authenticating proxy
#   header: X-Forwarded-Email
#   from: [10.0.0.5, 10.0.4.0/24]  # the proxy's addresses
#   operators: [ada@example.com]   # everyone else is a viewer
#   groups_header: X-Forwarded-Groups
#   operator_groups: [sre]
# allowed_hosts: [mcp.example.com]            # besides localhost and IP addresses
# allowed_origins: [https://app.example.com]  # besides loopback ones
drain_timeout: 25s  # how long calls may take to finish at shutdown
enforce: false      # hide and refuse unapproved and poisoned tools; see docs/guides/enforcement.md

targets:
  billing:  # served at /billing/mcp, and also at /mcp if it is the only target
    url: http://127.0.0.1:3000/mcp
    # transport: sse                  # a scan uses this instead of detecting it
    # headers: {X-Tenant: blue}       # set on every request, the agents' included
    # tls: {ca_file: ca.pem, cert_file: client.pem, key_file: client-key.pem, server_name: billing.internal}
    # host: billing.example.com       # serve it for this host name, at the server's own paths
    # listen: 127.0.0.1:8480          # or on its own address
    # paths: [/files/]                # further path prefixes to forward
    # preserve_host: true             # send the agent's Host, not the server's own
    # follow_redirects: true          # follow a 307 or 308 within the server
    # rewrite_resource: true          # put our address into OAuth resource metadata
    # keepalive: 30s                  # send an SSE comment on streams that are quiet this long
    # identity_header: X-User         # who is calling; else a JWT's subject, else the credential
    # identities: clear               # record callers by name too; default: hash
    # capture: metadata               # overrides recording.capture
    # content: untrusted              # or private; default: by each tool's openWorldHint
    # enforce: true                   # overrides the top-level key
    # tools: {allow: [get_*], deny: [get_salary]}
    # mask_secrets: true              # replace secrets in results before the agent gets them
    # drift: {ignore: [/tools/report/description]}  # fields that vary by design
    active:        # the most that a scan may do; see docs/reference/scans.md#consent
      calls: none  # none, read-only or all; once written here, it binds "scan --config" too
      # tools: [search_invoices]      # may be called whatever "calls" and their hints say
      # stress: true                  # allow load and oversized-input probes
      # every: 24h                    # scan on this schedule
      # list_every: 5m                # list the surface, to notice drift or an outage while idle
      # candidates: [files]  # other targets, against which the web view may replay this one; see docs/guides/replay.md
      # canaries: [{tool: search_invoices, arguments: '{"text": "A-1"}', every: 1m, timeout: 10s}]  # see docs/guides/alerts.md
      # headers: {Authorization: "Bearer ${SCAN_TOKEN:-unset}"}  # the scan's own credentials
      # second_headers: {Authorization: "Bearer ${OTHER_USER_TOKEN:-unset}"}  # another user, to test that users are kept apart
      # oauth: {client_id: scanner, client_secret: "${SCAN_SECRET:-unset}", scopes: [read], token_url: "https://auth.example.com/token"}
      # access: authenticated         # public, authenticated or enterprise; see docs/reference/auth.md
      # test_tokens: {expired: "${EXPIRED_TOKEN:-unset}"}  # real tokens that must be refused
      # arguments: {get_invoice: '{"id": "A-1"}'}          # arguments that work
      # callback: 10.0.0.5:8490       # an address of ours that a remote server can reach

  # files:  # a stdio server, offered over HTTP at /files/mcp
  #   command: [npx, -y, "@modelcontextprotocol/server-filesystem", /srv/docs]
  #   env: {LOG_LEVEL: warn}
  #   inherit_env: false  # only env, and the likes of PATH and HOME
  #   cwd: /srv
  #   children: {max: 32, idle_timeout: 30m}

limits:               # see docs/reference/limits.md
  analysis: 8MiB      # a larger message is delivered whole, but not judged or recorded
  request: 256MiB     # a larger request is refused
  queue: 128MiB       # traffic that may wait for analysis and the disk
  connections: 20000  # open requests and streams
  # memory: 512MiB    # a daemon's or wrapper's budget; default: GOMEMLIMIT, or the container's limit

recording:             # see docs/reference/storage.md
  capture: full        # or metadata: judge whole messages, but store no bodies
  max_size: 1GiB
  max_age: 7d
  spool_size: 64MiB    # of each wrapper or replica
  findings_quiet: 24h  # a finding about an event expires after this long without recurring

# rules:  # see docs/reference/configuration.md#rules
#   disable: [quality/*]
#   severity: {leak/personal-data: high}
#   redact: ['EMP-\d{6}']  # patterns of your own that are never stored
#   custom:
#     - id: policy/internal-hostname
#       pattern: '\b\w+\.corp\.example\.com\b'
#       in: [results]  # definitions, requests, results
#       severity: medium
#       message: A result names an internal host.
#       remediation: Return the public address.

# otlp:  # see docs/reference/metrics.md
#   endpoint: http://127.0.0.1:4318
#   headers: {X-Tenant: blue}
#   interval: 60s

# fleet:  # see docs/reference/fleet.md
#   nats: tls://nats.example.com:4222
#   role: collector     # or replica
#   name: collector-1
#   credentials_file: mcpvigil.creds
#   tls: {ca_file: ca.pem}
#   key: "${FLEET_KEY:-at-least-16-random-characters}"
#   collect: [billing]  # a collector's share of the targets
#   stream_size: 4GiB
#   stream_replicas: 3
