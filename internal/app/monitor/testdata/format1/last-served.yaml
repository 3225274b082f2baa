# Written by mcpvigil serve, for commands that run while it is stopped.
mcpvigil_settings: 1
recording:
    capture: metadata
    max_size: 3221225473
    max_age: 2160h0m0s
    spool_size: 5242880
    findings_quiet: 1h30m0s
rules:
    disable:
        - quality/*
    severity:
        leak/secret: critical
    custom:
        - id: house/codename
          pattern: (?i)\bbluebird${2}
          in:
            - definitions
            - results
          severity: low
          message: It names a project.
          remediation: Use the public name.
targets:
    shop.eu:
        drift:
            ignore:
                - /tools/*/description
fleet:
    role: collector
