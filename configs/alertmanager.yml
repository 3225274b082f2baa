# Sends critical alerts to a pager and the rest to a ticket queue.
# Replace the two webhooks with receivers of your own.
route:
  receiver: ticket
  group_by: [alertname, target]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 12h
  routes:
    # A rug pull raises both, and either may outlast the other, so they share a notification.
    - matchers: [alertname=~"McpvigilUnapprovedDrift|McpvigilPoisoning"]
      receiver: pager
      group_by: [target]
    - matchers: [severity="critical"]
      receiver: pager
# One cause pages once.
inhibit_rules:
  - source_matchers: [alertname="McpvigilUpstreamDown"]
    target_matchers: [alertname=~"McpvigilHighErrorRatio|McpvigilHighLatency|McpvigilScanOverdue"]
    equal: [target]
  - source_matchers: [alertname="McpvigilCanaryFailing"]
    target_matchers: [alertname="McpvigilToolFailing"]
    equal: [target, tool]
  - source_matchers: [alertname="McpvigilToolFailing"]
    target_matchers: [alertname=~"McpvigilHighErrorRatio|McpvigilHighLatency"]
    equal: [target]
  - source_matchers: [alertname=~"Mcpvigil(UnapprovedDrift|Poisoning|AgentHijacked|SecretLeaked|Vulnerable|ScanFinding|MustBreach|ToolFailing|CanaryFailing|UpstreamDown)"]
    target_matchers: [alertname="McpvigilTrustLevelFallen"]
    equal: [target]
receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
  - name: ticket
    webhook_configs:
      - url: http://127.0.0.1:5001/ticket
