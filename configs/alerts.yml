# Prometheus alert rules for mcpvigil. docs/guides/runbook.md has an entry for each.
# "critical" is meant to page someone, and "warning" to wait for working hours.
# Findings that are waived, or below medium severity, never alert.
groups:
  - name: mcpvigil-findings
    rules:
      - alert: McpvigilUnapprovedDrift
        expr: |
          sum by (target) (mcpvigil_findings_open{rule=~"drift/(breaking-change|more-privilege|wording-change|harmless-change|resource-change)", severity=~"medium|high|critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} no longer matches its approved baseline"
          description: "Review it with: mcpvigil baseline diff {{ $labels.target }}"
          runbook: docs/guides/runbook.md#mcpvigilunapproveddrift

      - alert: McpvigilPoisoning
        expr: |
          sum by (target, rule) (mcpvigil_findings_open{rule=~"security/(tool-poisoning|result-injection)", severity=~"medium|high|critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} sends the model hostile instructions"
          description: "See: mcpvigil findings --target {{ $labels.target }} --rule {{ $labels.rule }}"
          runbook: docs/guides/runbook.md#mcpvigilpoisoning

      # Enforcement also hides a tool for a change that is too mild to page.
      - alert: McpvigilToolsHidden
        expr: max by (target) (mcpvigil_tools_hidden) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Enforcement keeps tools of {{ $labels.target }} from agents"
          description: "See why with: mcpvigil baseline diff {{ $labels.target }}"
          runbook: docs/guides/runbook.md#mcpvigiltoolshidden

      - alert: McpvigilSecretLeaked
        expr: |
          sum by (target, rule) (mcpvigil_findings_open{rule=~"leak/(secret|cross-target-secret)", severity=~"high|critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "A secret has passed to or from {{ $labels.target }}"
          description: "See: mcpvigil findings --target {{ $labels.target }} --rule {{ $labels.rule }}"
          runbook: docs/guides/runbook.md#mcpvigilsecretleaked

      - alert: McpvigilVulnerable
        expr: |
          sum by (target, rule) (mcpvigil_findings_open{rule=~"(security|auth)/.+", rule!~"security/(tool-poisoning|result-injection)", severity=~"high|critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} has the flaw {{ $labels.rule }}"
          description: "See: mcpvigil findings --target {{ $labels.target }} --rule {{ $labels.rule }}"
          runbook: docs/guides/runbook.md#mcpvigilvulnerable

      - alert: McpvigilMustBreach
        expr: sum by (target, rule) (mcpvigil_must_breaches_open{severity=~"medium|high|critical"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} breaks a MUST of the MCP specification: {{ $labels.rule }}"
          description: "See: mcpvigil findings --target {{ $labels.target }} --rule {{ $labels.rule }}"
          runbook: docs/guides/runbook.md#mcpvigilmustbreach

      - alert: McpvigilTrustLevelFallen
        expr: min by (target) (mcpvigil_trust_level) < max by (target) (max_over_time(mcpvigil_trust_level[6h]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The trust level of {{ $labels.target }} has fallen to L{{ $value }}"
          description: "See why with: mcpvigil report {{ $labels.target }}"
          runbook: docs/guides/runbook.md#mcpvigiltrustlevelfallen

      - alert: McpvigilScanOverdue
        expr: |
          (time() - mcpvigil_scan_last_success_timestamp_seconds > 2 * mcpvigil_scan_interval_seconds)
          and mcpvigil_scan_interval_seconds > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has missed two scheduled scans"
          description: "See why with: mcpvigil scan {{ $labels.target }}"
          runbook: docs/guides/runbook.md#mcpvigilscanoverdue

  - name: mcpvigil-traffic
    rules:
      # A tool's own error is left out: it is how a model learns to correct a call.
      - alert: McpvigilHighErrorRatio
        expr: |
          (
            sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get", outcome=~"rpc_error|transport_error|malformed"}[5m]))
            / sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) > 0.1
          )
          and sum by (target) (increase(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) >= 20
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.target }} fail"
          description: "See: mcpvigil traffic --target {{ $labels.target }} --since 10m"
          runbook: docs/guides/runbook.md#mcpvigilhigherrorratio

      - alert: McpvigilHighLatency
        expr: |
          histogram_quantile(0.95, sum by (target, le) (rate(mcpvigil_request_duration_seconds_bucket{method="tools/call"}[5m]))) > 10
          and sum by (target) (increase(mcpvigil_request_duration_seconds_count{method="tools/call"}[5m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in twenty to {{ $labels.target }} takes over 10 s"
          description: "See: mcpvigil traffic --target {{ $labels.target }} --slower-than 10s"
          runbook: docs/guides/runbook.md#mcpvigilhighlatency

      - alert: McpvigilUpstreamDown
        expr: mcpvigil_upstream_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} cannot be reached from {{ $labels.instance }}"
          description: "See why with: mcpvigil health {{ $labels.target }}"
          runbook: docs/guides/runbook.md#mcpvigilupstreamdown

  - name: mcpvigil-itself
    rules:
      # It knows our scrape targets by a metric of ours, so the job may have any name.
      - alert: McpvigilDown
        expr: |
          (up == 0 and on (job, instance) last_over_time(mcpvigil_build_info[1d]))
          or on () absent(mcpvigil_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "mcpvigil is down, and its agents may be cut off"
          runbook: docs/guides/runbook.md#mcpvigildown

      - alert: McpvigilRecordsDropped
        expr: sum by (instance, target, reason) (increase(mcpvigil_exchanges_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Traffic of {{ $labels.target }} was relayed but not judged or not recorded: {{ $labels.reason }}"
          runbook: docs/guides/runbook.md#mcpvigilrecordsdropped

      # The recording is a ring that is trimmed at four fifths of its cap, so being near the cap is normal.
      - alert: McpvigilStoreNearlyFull
        expr: |
          mcpvigil_store_bytes > 0.95 * mcpvigil_store_limit_bytes
          or mcpvigil_store_disk_free_bytes < 128 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The data folder of {{ $labels.instance }} is about to run out of room"
          runbook: docs/guides/runbook.md#mcpvigilstorenearlyfull

      - alert: McpvigilStoreFailing
        expr: mcpvigil_store_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its data folder, so new findings may not alert"
          runbook: docs/guides/runbook.md#mcpvigilstorefailing

      - alert: McpvigilBaselineFailing
        expr: mcpvigil_baseline_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The baseline of {{ $labels.target }} cannot be read or written, so drift may go unseen"
          runbook: docs/guides/runbook.md#mcpvigilbaselinefailing

      - alert: McpvigilRulePanicked
        expr: |
          increase(mcpvigil_rule_panics_total[1h]) > 0
          or (mcpvigil_rule_panics_total unless mcpvigil_rule_panics_total offset 1h)
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} failed on traffic of {{ $labels.target }}, which it left unjudged"
          runbook: docs/guides/runbook.md#mcpvigilrulepanicked

      - alert: McpvigilReloadFailed
        expr: mcpvigil_config_last_reload_successful == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config, and still runs the old one"
          runbook: docs/guides/runbook.md#mcpvigilreloadfailed

      - alert: McpvigilFileSetAside
        expr: mcpvigil_store_set_aside_files > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found a damaged recording or spool, and set it aside"
          runbook: docs/guides/runbook.md#mcpvigilfilesetaside

      - alert: McpvigilFleetUnhealthy
        expr: mcpvigil_fleet_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.role }} {{ $labels.instance }} cannot work with its broker, so new findings may not alert"
          runbook: docs/guides/runbook.md#mcpvigilfleetunhealthy

      - alert: McpvigilReplicaDown
        expr: max by (replica) (mcpvigil_fleet_replica_up and on (instance) mcpvigil_fleet_connected == 1) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.replica }} fell silent without leaving the fleet"
          runbook: docs/guides/runbook.md#mcpvigilreplicadown

      - alert: McpvigilFleetLagging
        expr: |
          max by (instance) ({__name__=~"mcpvigil_fleet_(backlog|replica_lag)_seconds"}) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Batches take more than two minutes to reach the collector {{ $labels.instance }}"
          runbook: docs/guides/runbook.md#mcpvigilfleetlagging

      - alert: McpvigilStreamNearlyFull
        expr: max(mcpvigil_fleet_stream_bytes / (mcpvigil_fleet_stream_limit_bytes > 0)) > 0.8
        labels: {severity: warning}
        annotations:
          summary: "The broker's stream is nearly full, after which replicas must spool"
          runbook: docs/guides/runbook.md#mcpvigilstreamnearlyfull

      - alert: McpvigilBatchesNotStored
        expr: |
          increase(mcpvigil_fleet_batches_total{result=~"unreadable|newer"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The collector {{ $labels.instance }} could not store batches: {{ $labels.result }}"
          runbook: docs/guides/runbook.md#mcpvigilbatchesnotstored
