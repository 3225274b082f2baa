# Prometheus alert rules for mcpvigil. docs/guides/runbook.md has an entry for each.
# "critical" is meant to page someone, and "warning" to wait for working hours.
# Findings that are waived, or below medium severity, never alert.
# The annotations "url" and "runbook_url" lead to the external_url of mcpvigil's
# config. Where no daemon is known to serve the runbook, the link is the repository's.
groups:
  - name: mcpvigil-findings
    rules:
      # One series for each open finding, or a count where an older daemon names
      # none. They stay while a daemon restarts, so that none pages twice.
      - record: mcpvigil:open_findings
        expr: |
          mcpvigil_finding_info
          or ignoring (finding, tool) mcpvigil_findings_open{severity=~"medium|high|critical"} > 0
          or (mcpvigil:open_findings and on (job, instance) up == 0)

      - alert: McpvigilUnapprovedDrift
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin!="scan", rule=~"drift/(breaking-change|more-privilege|wording-change|harmless-change|resource-change)", severity=~"medium|high|critical"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }} no longer matches its approved baseline: {{ $labels.rule }}"
          description: "Review it with: mcpvigil baseline diff {{ $labels.target }}"
          url: &finding-url >-
            {{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query -}}
            {{ .Labels.external_url }}/#/findings/{{ $labels.finding }}{{ end }}
          runbook: docs/guides/runbook.md#mcpvigilunapproveddrift
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilunapproveddrift'

      - alert: McpvigilPoisoning
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin!="scan", rule=~"security/(tool-poisoning|result-injection)", severity=~"medium|high|critical"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }} sends the model hostile instructions: {{ $labels.rule }}"
          description: "See: mcpvigil findings show {{ $labels.finding }}"
          url: *finding-url
          runbook: docs/guides/runbook.md#mcpvigilpoisoning
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilpoisoning'

      - alert: McpvigilAgentHijacked
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin!="scan", rule=~"security/(injection-followed|exfiltration)", severity=~"medium|high|critical"})
        labels: {severity: critical}
        annotations:
          summary: "An agent called {{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }} as untrusted content told it to: {{ $labels.rule }}"
          description: "See: mcpvigil findings show {{ $labels.finding }}"
          url: *finding-url
          runbook: docs/guides/runbook.md#mcpvigilagenthijacked
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilagenthijacked'

      # Enforcement also hides a tool for a change that is too mild to page.
      - alert: McpvigilToolsHidden
        expr: max by (target) (mcpvigil_tools_hidden) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Enforcement keeps tools of {{ $labels.target }} from agents"
          description: "See why with: mcpvigil baseline diff {{ $labels.target }}"
          url: &target-url >-
            {{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query -}}
            {{ .Labels.external_url }}/#/targets/{{ $labels.target }}{{ end }}
          runbook: docs/guides/runbook.md#mcpvigiltoolshidden
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigiltoolshidden'

      - alert: McpvigilSecretLeaked
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin!="scan", rule=~"leak/(secret|cross-target-secret)", severity=~"high|critical"})
        labels: {severity: critical}
        annotations:
          summary: "A secret has passed to or from {{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }}: {{ $labels.rule }}"
          description: "See: mcpvigil findings show {{ $labels.finding }}"
          url: *finding-url
          runbook: docs/guides/runbook.md#mcpvigilsecretleaked
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilsecretleaked'

      - alert: McpvigilVulnerable
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin!="scan", rule=~"(security|auth)/.+", rule!~"security/(tool-poisoning|result-injection|injection-followed|exfiltration)", severity=~"high|critical"})
        labels: {severity: critical}
        annotations:
          summary: "Live traffic shows the flaw {{ $labels.rule }} in {{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }}"
          description: "See: mcpvigil findings show {{ $labels.finding }}"
          url: *finding-url
          runbook: docs/guides/runbook.md#mcpvigilvulnerable
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilvulnerable'

      # A scan provokes what it finds, so no agent need have met it.
      - alert: McpvigilScanFinding
        expr: |
          sum by (target, rule, tool, finding) (mcpvigil:open_findings{origin="scan", rule=~"(security|auth|leak|protocol)/.+", severity=~"medium|high|critical"})
        labels: {severity: warning}
        annotations:
          summary: "A scan found {{ $labels.rule }} in {{ $labels.target }}{{ with $labels.tool }}/{{ . }}{{ end }}"
          description: "See: mcpvigil findings show {{ $labels.finding }}"
          url: *finding-url
          runbook: docs/guides/runbook.md#mcpvigilscanfinding
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilscanfinding'

      - alert: McpvigilMustBreach
        expr: sum by (target, rule) (mcpvigil_must_breaches_open{origin!="scan", severity=~"medium|high|critical"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} breaks a MUST of the MCP specification: {{ $labels.rule }}"
          description: "See: mcpvigil findings --target {{ $labels.target }} --rule {{ $labels.rule }}"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilmustbreach
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilmustbreach'

      - alert: McpvigilTrustLevelFallen
        expr: min by (target) (mcpvigil_trust_level) < max by (target) (max_over_time(mcpvigil_trust_level[6h]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The trust level of {{ $labels.target }} has fallen to L{{ $value }}"
          description: "See why with: mcpvigil report {{ $labels.target }}"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigiltrustlevelfallen
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigiltrustlevelfallen'

      - alert: McpvigilScanOverdue
        expr: |
          (time() - mcpvigil_scan_last_success_timestamp_seconds > 2 * mcpvigil_scan_interval_seconds)
          and mcpvigil_scan_interval_seconds > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has missed two scheduled scans"
          description: "See why with: mcpvigil scan {{ $labels.target }}"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilscanoverdue
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilscanoverdue'

  - name: mcpvigil-traffic
    rules:
      # An outage's alert goes on firing while a daemon is away or has yet to
      # try the server again, so that a restart does not make it page twice.
      - record: mcpvigil:away
        expr: up == 0 and on (job, instance) last_over_time(mcpvigil_build_info[10m])
      - record: mcpvigil:restarting
        expr: |
          mcpvigil:away
          or on (job, instance) (time() - process_start_time_seconds < 300 and on (job, instance) mcpvigil_build_info)

      # mcpvigil judges each tool against its own norm, and lets failures that
      # span less than two minutes lapse within three, so a restart does not page.
      - alert: McpvigilToolFailing
        expr: |
          max by (target, tool) (mcpvigil_tool_failing unless on (instance, target) mcpvigil_upstream_up == 0) == 1
          or max by (target, tool) (ALERTS{alertname="McpvigilToolFailing", alertstate="firing"} and on () mcpvigil:away)
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: "Calls to {{ $labels.target }}/{{ $labels.tool }} fail or hang far more often than they used to"
          description: "See how with: mcpvigil targets"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigiltoolfailing
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigiltoolfailing'

      - alert: McpvigilCanaryFailing
        expr: |
          min by (target, tool) (mcpvigil_canary_success unless on (instance, target) mcpvigil_upstream_up == 0) == 0
          or max by (target, tool) (ALERTS{alertname="McpvigilCanaryFailing", alertstate="firing"} and on () mcpvigil:restarting)
          unless on (target, tool) mcpvigil_canary_success
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The scheduled call to {{ $labels.target }}/{{ $labels.tool }} fails"
          description: "See why with: mcpvigil targets"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilcanaryfailing
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilcanaryfailing'

      # This catches what no single tool explains, such as failing resources.
      - alert: McpvigilHighErrorRatio
        expr: |
          (
            sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get", outcome="transport_error"}[5m]))
            / sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) > 0.1
          )
          and sum by (target) (increase(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) >= 20
          unless on (target) max_over_time(mcpvigil_tool_failing[5m]) == 1
          unless on (target) min_over_time(mcpvigil_upstream_up[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.target }} get no answer"
          description: "See: mcpvigil traffic --target {{ $labels.target }} --since 10m"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilhigherrorratio
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilhigherrorratio'

      # Agents' own mistakes also end like this, so it pages no one.
      - alert: McpvigilHighErrorRatio
        expr: |
          (
            sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get", outcome=~"rpc_error|malformed"}[5m]))
            / sum by (target) (rate(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) > 0.1
          )
          and sum by (target) (increase(mcpvigil_requests_total{method=~"tools/call|resources/read|prompts/get"}[5m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.target }} end in a protocol error"
          description: "See: mcpvigil traffic --target {{ $labels.target }} --since 10m"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilhigherrorratio
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilhigherrorratio'

      - alert: McpvigilHighLatency
        expr: |
          histogram_quantile(0.95, sum by (target, le) (rate(mcpvigil_request_duration_seconds_bucket{method="tools/call"}[5m]))) > 10
          and sum by (target) (increase(mcpvigil_request_duration_seconds_count{method="tools/call"}[5m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in twenty to {{ $labels.target }} takes over 10 s"
          description: "See: mcpvigil traffic --target {{ $labels.target }} --slower-than 10s"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilhighlatency
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilhighlatency'

      - alert: McpvigilUpstreamDown
        expr: |
          mcpvigil_upstream_up == 0
          or max without (alertname, alertstate, severity) (ALERTS{alertname="McpvigilUpstreamDown", alertstate="firing"})
          and on (job, instance) mcpvigil:restarting
          unless on (job, instance, target) mcpvigil_upstream_up
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} cannot be reached from {{ $labels.instance }}"
          description: "See why with: mcpvigil health {{ $labels.target }}"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilupstreamdown
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilupstreamdown'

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
          runbook_url: https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md#mcpvigildown

      - alert: McpvigilRecordsDropped
        expr: sum by (instance, target, reason) (increase(mcpvigil_exchanges_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Traffic of {{ $labels.target }} was relayed but not judged or not recorded: {{ $labels.reason }}"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilrecordsdropped
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilrecordsdropped'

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
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilstorenearlyfull'

      - alert: McpvigilStoreFailing
        expr: mcpvigil_store_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its data folder, so new findings may not alert"
          runbook: docs/guides/runbook.md#mcpvigilstorefailing
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilstorefailing'

      - alert: McpvigilBaselineFailing
        expr: mcpvigil_baseline_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The baseline of {{ $labels.target }} cannot be read or written, so drift may go unseen"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilbaselinefailing
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilbaselinefailing'

      - alert: McpvigilRulePanicked
        expr: |
          increase(mcpvigil_rule_panics_total[1h]) > 0
          or (mcpvigil_rule_panics_total unless mcpvigil_rule_panics_total offset 1h)
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} failed on traffic of {{ $labels.target }}, which it left unjudged"
          url: *target-url
          runbook: docs/guides/runbook.md#mcpvigilrulepanicked
          runbook_url: '{{ range printf "topk(1, mcpvigil_target_info{target=%q})" $labels.target | query }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilrulepanicked'

      - alert: McpvigilReloadFailed
        expr: mcpvigil_config_last_reload_successful == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config, and still runs the old one"
          runbook: docs/guides/runbook.md#mcpvigilreloadfailed
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilreloadfailed'

      # A short-lived certificate is always near its end, so its lifetime scales the thresholds.
      - alert: McpvigilCertificateExpiring
        expr: |
          mcpvigil_certificate_expiry_timestamp_seconds - time() < clamp_max(mcpvigil_certificate_lifetime_seconds / 5, 14 * 86400)
          >= clamp_max(mcpvigil_certificate_lifetime_seconds / 20, 86400)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The certificate in {{ $labels.setting }} of {{ or $labels.target $labels.instance }} expires in {{ $value | humanizeDuration }}"
          runbook: docs/guides/runbook.md#mcpvigilcertificateexpiring
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilcertificateexpiring'

      - alert: McpvigilCertificateExpiring
        expr: |
          mcpvigil_certificate_expiry_timestamp_seconds - time() < clamp_max(mcpvigil_certificate_lifetime_seconds / 20, 86400)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The certificate in {{ $labels.setting }} of {{ or $labels.target $labels.instance }} has expired, or will within a day"
          runbook: docs/guides/runbook.md#mcpvigilcertificateexpiring
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilcertificateexpiring'

      - alert: McpvigilCertificateReloadFailing
        expr: mcpvigil_certificate_reload_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The certificate in {{ $labels.setting }} of {{ or $labels.target $labels.instance }} has changed and cannot be loaded"
          runbook: docs/guides/runbook.md#mcpvigilcertificatereloadfailing
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilcertificatereloadfailing'

      - alert: McpvigilRefusingRequests
        expr: increase(mcpvigil_requests_refused_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is at its own limit, and refuses requests of agents"
          runbook: docs/guides/runbook.md#mcpvigilrefusingrequests
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilrefusingrequests'

      - alert: McpvigilFileSetAside
        expr: mcpvigil_store_set_aside_files > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found a damaged recording or spool, and set it aside"
          runbook: docs/guides/runbook.md#mcpvigilfilesetaside
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilfilesetaside'

      - alert: McpvigilFleetUnhealthy
        expr: mcpvigil_fleet_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.role }} {{ $labels.instance }} cannot work with its broker, so new findings may not alert"
          runbook: docs/guides/runbook.md#mcpvigilfleetunhealthy
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilfleetunhealthy'

      - alert: McpvigilReplicaDown
        expr: max by (replica) (mcpvigil_fleet_replica_up and on (instance) mcpvigil_fleet_connected == 1) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.replica }} fell silent without leaving the fleet"
          runbook: docs/guides/runbook.md#mcpvigilreplicadown
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilreplicadown'

      - alert: McpvigilFleetLagging
        expr: |
          max by (instance) ({__name__=~"mcpvigil_fleet_(backlog|replica_lag)_seconds"}) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Batches take more than two minutes to reach the collector {{ $labels.instance }}"
          runbook: docs/guides/runbook.md#mcpvigilfleetlagging
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilfleetlagging'

      - alert: McpvigilStreamNearlyFull
        expr: max(mcpvigil_fleet_stream_bytes / (mcpvigil_fleet_stream_limit_bytes > 0)) > 0.8
        labels: {severity: warning}
        annotations:
          summary: "The broker's stream is nearly full, after which replicas must spool"
          runbook: docs/guides/runbook.md#mcpvigilstreamnearlyfull
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilstreamnearlyfull'

      - alert: McpvigilBatchesNotStored
        expr: |
          increase(mcpvigil_fleet_batches_total{result=~"unreadable|newer"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The collector {{ $labels.instance }} could not store batches: {{ $labels.result }}"
          runbook: docs/guides/runbook.md#mcpvigilbatchesnotstored
          runbook_url: '{{ range query "topk(1, mcpvigil_target_info)" }}{{ .Labels.external_url }}/runbook{{ else }}https://github.com/mcpvigil/mcpvigil/blob/main/docs/guides/runbook.md{{ end }}#mcpvigilbatchesnotstored'
