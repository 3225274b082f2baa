# For promtool test rules. In each case the series of "a" fire, and the others are near misses.
rule_files: [../alerts.yml]
evaluation_interval: 1m
tests:
  - name: McpvigilUnapprovedDrift
    interval: 1m
    input_series:
      - {series: 'mcpvigil_findings_open{target="a", rule="drift/wording-change", severity="high", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="drift/harmless-change", severity="low", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="c", rule="drift/latency", severity="high", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_waived{target="d", rule="drift/wording-change", severity="high", origin="live"}', values: 1x200}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilUnapprovedDrift", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilUnapprovedDrift", alertstate="firing", severity="critical", target="a", rule="drift/wording-change"}'}

  - name: A finding's alert outlasts a restart, and an ended one does not come back
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="i"}', values: 1 1 1 0 0 1 1}
      - {series: 'mcpvigil_finding_info{job="j", instance="i", target="a", rule="leak/secret", severity="high", finding="1"}', values: 1 1 1 stale _ 1 stale}
      - {series: 'mcpvigil_finding_info{job="j", instance="i", target="b", rule="leak/secret", severity="high", finding="2"}', values: 1 1 stale}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilSecretLeaked"}
        eval_time: 4m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilSecretLeaked", alertstate="firing", severity="critical", target="a", rule="leak/secret", finding="1"}'}
      - expr: ALERTS{alertname="McpvigilSecretLeaked"}
        eval_time: 6m
        exp_samples: []

  - name: McpvigilPoisoning
    interval: 1m
    input_series:
      - {series: 'mcpvigil_findings_open{target="a", rule="security/tool-poisoning", severity="medium", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="security/tool-poisoning", severity="high", origin="live"}', values: 0x200}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilPoisoning", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilPoisoning", alertstate="firing", severity="critical", target="a", rule="security/tool-poisoning"}'}

  - name: McpvigilAgentHijacked
    interval: 1m
    input_series:
      - {series: 'mcpvigil_findings_open{target="a", rule="security/exfiltration", severity="critical", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="security/injection-followed", severity="medium", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="c", rule="security/exfiltration", severity="critical", origin="live"}', values: 0x200}
    promql_expr_test:
      - expr: ALERTS{alertname=~"McpvigilAgentHijacked|McpvigilVulnerable", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilAgentHijacked", alertstate="firing", severity="critical", target="a", rule="security/exfiltration"}'}
          - {value: 1, labels: 'ALERTS{alertname="McpvigilAgentHijacked", alertstate="firing", severity="critical", target="b", rule="security/injection-followed"}'}

  - name: McpvigilSecretLeaked
    interval: 1m
    input_series:
      - {series: 'mcpvigil_findings_open{target="a", rule="leak/secret", severity="high", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="leak/secret", severity="low", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="c", rule="leak/personal-data", severity="medium", origin="live"}', values: 1x200}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilSecretLeaked", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilSecretLeaked", alertstate="firing", severity="critical", target="a", rule="leak/secret"}'}

  - name: McpvigilVulnerable
    interval: 1m
    input_series:
      - {series: 'mcpvigil_findings_open{target="a", rule="security/ssrf", severity="high", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="security/tool-poisoning", severity="high", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="c", rule="security/tool-shadowing", severity="low", origin="live"}', values: 1x200}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilVulnerable", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilVulnerable", alertstate="firing", severity="critical", target="a", rule="security/ssrf"}'}

  - name: A scan's findings only warn, and a lead does not alert
    interval: 1m
    input_series:
      - {series: 'mcpvigil_finding_info{target="a", rule="security/result-injection", severity="high", origin="scan", tool="get", finding="1"}', values: 1x5}
      - {series: 'mcpvigil_findings_open{target="a", rule="security/result-injection", severity="high", origin="scan"}', values: 1x5}
      - {series: 'mcpvigil_findings_open{target="b", rule="leak/secret", severity="high", origin="scan"}', values: 1x5}
      - {series: 'mcpvigil_findings_open{target="c", rule="security/ssrf", severity="critical", origin="scan"}', values: 1x5}
      - {series: 'mcpvigil_findings_open{target="lead", rule="security/result-injection", severity="low", origin="live"}', values: 1x5}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilScanFinding", alertstate="firing", severity="warning", target="a", rule="security/result-injection", tool="get", finding="1"}'}
          - {value: 1, labels: 'ALERTS{alertname="McpvigilScanFinding", alertstate="firing", severity="warning", target="b", rule="leak/secret"}'}
          - {value: 1, labels: 'ALERTS{alertname="McpvigilScanFinding", alertstate="firing", severity="warning", target="c", rule="security/ssrf"}'}

  - name: An alert names the tool and the rule, and links to the finding and the runbook
    interval: 1m
    input_series:
      - {series: 'mcpvigil_finding_info{target="a", rule="leak/secret", severity="high", origin="live", tool="get", finding="f1"}', values: 1x5}
      - {series: 'mcpvigil_findings_open{target="a", rule="leak/secret", severity="high", origin="live"}', values: 1x5}
      - {series: 'mcpvigil_target_info{target="a", external_url="https://a.example"}', values: 1x5}
      - {series: 'mcpvigil_target_info{target="b", external_url="https://b.example"}', values: 1x5}
    alert_rule_test:
      - alertname: McpvigilSecretLeaked
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, target: a, rule: leak/secret, tool: get, finding: f1}
            exp_annotations:
              summary: "A secret has passed to or from a/get: leak/secret"
              description: "See: mcpvigil findings show f1"
              url: https://a.example/#/findings/f1
              runbook: docs/guides/runbook.md#mcpvigilsecretleaked
              runbook_url: https://a.example/runbook#mcpvigilsecretleaked

  - name: McpvigilMustBreach
    interval: 1m
    input_series:
      - {series: 'mcpvigil_must_breaches_open{target="a", rule="protocol/invalid-json", severity="medium", origin="live"}', values: 1x200}
      - {series: 'mcpvigil_findings_open{target="b", rule="protocol/invalid-json", severity="medium", origin="live"}', values: 1x200}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilMustBreach", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilMustBreach", alertstate="firing", severity="warning", target="a", rule="protocol/invalid-json"}'}

  - name: McpvigilTrustLevelFallen
    interval: 1m
    input_series:
      - {series: 'mcpvigil_trust_level{target="a"}', values: 4x5 2x30}
      - {series: 'mcpvigil_trust_level{target="b"}', values: 3x5 4x30}
      - {series: 'mcpvigil_trust_level{target="c"}', values: 2x40}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilTrustLevelFallen", alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilTrustLevelFallen", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilScanOverdue
    interval: 1m
    input_series:
      - {series: 'mcpvigil_scan_last_success_timestamp_seconds{target="a"}', values: 60x100}
      - {series: 'mcpvigil_scan_interval_seconds{target="a"}', values: 600x100}
      - {series: 'mcpvigil_scan_last_success_timestamp_seconds{target="b"}', values: 0+60x100}
      - {series: 'mcpvigil_scan_interval_seconds{target="b"}', values: 600x100}
      - {series: 'mcpvigil_scan_last_success_timestamp_seconds{target="c"}', values: 0x100}
      - {series: 'mcpvigil_scan_interval_seconds{target="c"}', values: 0x100}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilScanOverdue", alertstate="firing"}
        eval_time: 90m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilScanOverdue", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilHighErrorRatio
    interval: 1m
    input_series:
      - {series: 'mcpvigil_requests_total{target="a", method="tools/call", outcome="ok"}', values: 0+30x20}
      - {series: 'mcpvigil_requests_total{target="a", method="tools/call", outcome="transport_error"}', values: 0+10x20}
      - {series: 'mcpvigil_requests_total{target="few", method="tools/call", outcome="rpc_error"}', values: 0+1x20}
      - {series: 'mcpvigil_requests_total{target="model", method="tools/call", outcome="tool_error"}', values: 0+30x20}
      - {series: 'mcpvigil_requests_total{target="older", method="server/discover", outcome="rpc_error"}', values: 0+30x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilHighErrorRatio", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilHighErrorRatio", alertstate="firing", severity="critical", target="a"}'}

  - name: McpvigilHighErrorRatio does not page for bad arguments, or again for a failing tool
    interval: 1m
    input_series:
      - {series: 'mcpvigil_requests_total{target="a", method="tools/call", outcome="rpc_error"}', values: 0+30x20}
      - {series: 'mcpvigil_requests_total{target="b", method="tools/call", outcome="transport_error"}', values: 0+30x20}
      - {series: 'mcpvigil_tool_failing{target="b", tool="get"}', values: 1x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilHighErrorRatio", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilHighErrorRatio", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilToolFailing
    interval: 1m
    input_series:
      - {series: 'mcpvigil_tool_failing{target="a", tool="get", instance="pod-0"}', values: 1x10}
      - {series: 'mcpvigil_tool_failing{target="a", tool="get", instance="pod-1"}', values: 1x10}
      - {series: 'mcpvigil_tool_failing{target="brief", tool="get"}', values: 1 1 1 1 stale}
      - {series: 'mcpvigil_tool_failing{target="down", tool="get"}', values: 1x10}
      - {series: 'mcpvigil_upstream_up{target="down"}', values: 0x10}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilToolFailing", alertstate="firing"}
        eval_time: 4m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilToolFailing", alertstate="firing", severity="critical", target="a", tool="get"}'}

  - name: McpvigilCanaryFailing
    interval: 1m
    input_series:
      - {series: 'mcpvigil_canary_success{target="a", tool="get"}', values: 1 0x10}
      - {series: 'mcpvigil_canary_success{target="brief", tool="get"}', values: 1x3 0 0 1x5}
      - {series: 'mcpvigil_canary_success{target="down", tool="get"}', values: 0x10}
      - {series: 'mcpvigil_upstream_up{target="down"}', values: 0x10}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilCanaryFailing", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilCanaryFailing", alertstate="firing", severity="critical", target="a", tool="get"}'}

  - name: An outage's alert fires through a restart, and ends with the outage
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="i"}', values: 1x6 0 0 1x10}
      - {series: 'mcpvigil_build_info{job="j", instance="i"}', values: 1x6 stale _ 1x10}
      - {series: 'process_start_time_seconds{job="j", instance="i"}', values: -999x6 stale _ 530x10}
      - {series: 'mcpvigil_tool_failing{job="j", instance="i", target="a", tool="get"}', values: 1x6 stale _ 1 1 1 stale}
      - {series: 'mcpvigil_tool_failing{job="j", instance="i", target="brief", tool="get"}', values: _x4 1 1 1 stale}
      - {series: 'mcpvigil_canary_success{job="j", instance="i", target="b", tool="get"}', values: 0x6 stale _ _ 0 0 1x7}
      - {series: 'mcpvigil_upstream_up{job="j", instance="i", target="c"}', values: 0x6 stale _ _ 0 0 1x7}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname=~"Mcpvigil(ToolFailing|CanaryFailing|UpstreamDown)", alertstate="firing"}[5m30s])) by (target)
        eval_time: 11m
        exp_samples:
          - {value: 6, labels: '{target="a"}'}
          - {value: 6, labels: '{target="b"}'}
          - {value: 6, labels: '{target="c"}'}
      - expr: ALERTS{alertname=~"Mcpvigil(ToolFailing|CanaryFailing|UpstreamDown)"}
        eval_time: 12m

  - name: McpvigilHighLatency
    interval: 1m
    input_series:
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="a", method="tools/call", le="10"}', values: 0+10x30}
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="a", method="tools/call", le="30"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="a", method="tools/call", le="+Inf"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_count{target="a", method="tools/call"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="b", method="tools/call", le="10"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="b", method="tools/call", le="30"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_bucket{target="b", method="tools/call", le="+Inf"}', values: 0+20x30}
      - {series: 'mcpvigil_request_duration_seconds_count{target="b", method="tools/call"}', values: 0+20x30}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilHighLatency", alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilHighLatency", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilUpstreamDown
    interval: 1m
    input_series:
      - {series: 'mcpvigil_upstream_up{target="a"}', values: 1 0x10}
      - {series: 'mcpvigil_upstream_up{target="b"}', values: 1x4 0 1x5}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilUpstreamDown", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilUpstreamDown", alertstate="firing", severity="critical", target="a"}'}

  - name: McpvigilDown
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="a"}', values: 1 1 0x10}
      - {series: 'mcpvigil_build_info{job="j", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="j", instance="b"}', values: 1x12}
      - {series: 'mcpvigil_build_info{job="j", instance="b"}', values: 1x12}
      - {series: 'up{job="another", instance="c"}', values: 0x12}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilDown", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilDown", alertstate="firing", severity="critical", job="j", instance="a"}'}

  - name: McpvigilDown
    interval: 1m
    input_series:
      - {series: 'up{job="another", instance="c"}', values: 1x12}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilDown", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilDown", alertstate="firing", severity="critical"}'}

  - name: McpvigilRecordsDropped
    interval: 1m
    input_series:
      - {series: 'mcpvigil_exchanges_dropped_total{target="a", reason="shed"}', values: 0 0 1x5}
      - {series: 'mcpvigil_exchanges_dropped_total{target="b", reason="shed"}', values: 7x7}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilRecordsDropped", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilRecordsDropped", alertstate="firing", severity="warning", target="a", reason="shed"}'}

  - name: McpvigilStoreNearlyFull
    interval: 1m
    input_series:
      - {series: 'mcpvigil_store_bytes{instance="a"}', values: 97x12}
      - {series: 'mcpvigil_store_limit_bytes{instance="a"}', values: 100x12}
      - {series: 'mcpvigil_store_bytes{instance="b"}', values: 80x12}
      - {series: 'mcpvigil_store_limit_bytes{instance="b"}', values: 100x12}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilStoreNearlyFull", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilStoreNearlyFull", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilStoreNearlyFull
    interval: 1m
    input_series:
      - {series: 'mcpvigil_store_disk_free_bytes{instance="a"}', values: 1000000x12}
      - {series: 'mcpvigil_store_disk_free_bytes{instance="b"}', values: 9000000000x12}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilStoreNearlyFull", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilStoreNearlyFull", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilStoreFailing
    interval: 1m
    input_series:
      - {series: 'mcpvigil_store_failing{instance="a"}', values: 0 1x9}
      - {series: 'mcpvigil_store_failing{instance="b"}', values: 0x4 1 0}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilStoreFailing", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilStoreFailing", alertstate="firing", severity="critical", instance="a"}'}

  - name: McpvigilToolsHidden
    interval: 1m
    input_series:
      - {series: 'mcpvigil_tools_hidden{target="a", instance="pod-0"}', values: 2x9}
      - {series: 'mcpvigil_tools_hidden{target="a", instance="pod-1"}', values: 1x9}
      - {series: 'mcpvigil_tools_hidden{target="b", instance="pod-0"}', values: 0x9}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilToolsHidden", alertstate="firing"}
        eval_time: 8m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilToolsHidden", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilBaselineFailing
    interval: 1m
    input_series:
      - {series: 'mcpvigil_baseline_failing{target="a"}', values: 1x9}
      - {series: 'mcpvigil_baseline_failing{target="b"}', values: 0x9}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilBaselineFailing", alertstate="firing"}
        eval_time: 8m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilBaselineFailing", alertstate="firing", severity="warning", target="a"}'}

  - name: McpvigilRulePanicked
    interval: 1m
    input_series:
      - {series: 'mcpvigil_rule_panics_total{target="a", rule="r"}', values: _x80 1x20}
      - {series: 'mcpvigil_rule_panics_total{target="b", rule="r"}', values: 1x100}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilRulePanicked", alertstate="firing"}
        eval_time: 90m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilRulePanicked", alertstate="firing", severity="warning", target="a", rule="r"}'}

  - name: McpvigilReloadFailed
    interval: 1m
    input_series:
      - {series: 'mcpvigil_config_last_reload_successful{instance="a"}', values: 1 0}
      - {series: 'mcpvigil_config_last_reload_successful{instance="b"}', values: 1 1}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilReloadFailed", alertstate="firing"}
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilReloadFailed", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilFileSetAside
    interval: 1m
    input_series:
      - {series: 'mcpvigil_store_set_aside_files{instance="a"}', values: 0 1x19}
      - {series: 'mcpvigil_store_set_aside_files{instance="b"}', values: 0x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilFileSetAside", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilFileSetAside", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilFleetUnhealthy
    interval: 1m
    input_series:
      - {series: 'mcpvigil_fleet_healthy{instance="a", role="replica"}', values: 0x20}
      - {series: 'mcpvigil_fleet_healthy{instance="b", role="replica"}', values: 1x13 0x6}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilFleetUnhealthy", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilFleetUnhealthy", alertstate="firing", severity="critical", instance="a", role="replica"}'}

  - name: McpvigilReplicaDown
    interval: 1m
    input_series:
      - {series: 'mcpvigil_fleet_replica_up{instance="a", replica="pod-0"}', values: 0x20}
      - {series: 'mcpvigil_fleet_replica_up{instance="a", replica="pod-1"}', values: 1x20}
      - {series: 'mcpvigil_fleet_connected{instance="a"}', values: 1x20}
      - {series: 'mcpvigil_fleet_replica_up{instance="b", replica="pod-2"}', values: 0x20}
      - {series: 'mcpvigil_fleet_connected{instance="b"}', values: 0x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilReplicaDown", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilReplicaDown", alertstate="firing", severity="warning", replica="pod-0"}'}

  - name: McpvigilFleetLagging
    interval: 1m
    input_series:
      - {series: 'mcpvigil_fleet_backlog_seconds{instance="a"}', values: 0+60x20}
      - {series: 'mcpvigil_fleet_replica_lag_seconds{instance="a", replica="pod-0"}', values: 0x20}
      - {series: 'mcpvigil_fleet_backlog_seconds{instance="b"}', values: 1x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilFleetLagging", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilFleetLagging", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilStreamNearlyFull
    interval: 1m
    input_series:
      - {series: 'mcpvigil_fleet_stream_bytes{instance="a"}', values: 90x20}
      - {series: 'mcpvigil_fleet_stream_limit_bytes{instance="a"}', values: 100x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilStreamNearlyFull", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilStreamNearlyFull", alertstate="firing", severity="warning"}'}

  - name: McpvigilBatchesNotStored
    interval: 1m
    input_series:
      - {series: 'mcpvigil_fleet_batches_total{instance="a", result="unreadable"}', values: 0x5 1x15}
      - {series: 'mcpvigil_fleet_batches_total{instance="a", result="stored"}', values: 0+5x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilBatchesNotStored", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilBatchesNotStored", alertstate="firing", severity="warning", instance="a", result="unreadable"}'}

  - name: McpvigilCertificateExpiring
    interval: 1m
    input_series:
      - {series: 'mcpvigil_certificate_expiry_timestamp_seconds{target="next-month"}', values: 2592000x20}
      - {series: 'mcpvigil_certificate_lifetime_seconds{target="next-month"}', values: 7776000x20}
      - {series: 'mcpvigil_certificate_expiry_timestamp_seconds{target="next-week"}', values: 604800x20}
      - {series: 'mcpvigil_certificate_lifetime_seconds{target="next-week"}', values: 7776000x20}
      - {series: 'mcpvigil_certificate_expiry_timestamp_seconds{target="expired"}', values: 60x20}
      - {series: 'mcpvigil_certificate_lifetime_seconds{target="expired"}', values: 7776000x20}
      - {series: 'mcpvigil_certificate_expiry_timestamp_seconds{target="renewed-daily"}', values: 43200x20}
      - {series: 'mcpvigil_certificate_lifetime_seconds{target="renewed-daily"}', values: 86400x20}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilCertificateExpiring", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilCertificateExpiring", alertstate="firing", severity="warning", target="next-week"}'}
          - {value: 1, labels: 'ALERTS{alertname="McpvigilCertificateExpiring", alertstate="firing", severity="critical", target="expired"}'}

  - name: McpvigilCertificateReloadFailing
    interval: 1m
    input_series:
      - {series: 'mcpvigil_certificate_reload_failing{instance="a"}', values: 1x20}
      - {series: 'mcpvigil_certificate_reload_failing{instance="b"}', values: 0x13 1x6}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilCertificateReloadFailing", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilCertificateReloadFailing", alertstate="firing", severity="warning", instance="a"}'}

  - name: McpvigilRefusingRequests
    interval: 1m
    input_series:
      - {series: 'mcpvigil_requests_refused_total{instance="a"}', values: 0+5x20}
      - {series: 'mcpvigil_requests_refused_total{instance="b"}', values: 0x13 9x6}
    promql_expr_test:
      - expr: ALERTS{alertname="McpvigilRefusingRequests", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="McpvigilRefusingRequests", alertstate="firing", severity="critical", instance="a"}'}
