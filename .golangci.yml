version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way, from the top of this list to its end.
    depguard:
      rules:
        admin-and-below:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/mcpvigil/mcpvigil/cmd, desc: nothing imports the command}
        monitor-and-report:
          files: ["**/internal/monitor/**", "**/internal/report/**", "!$test"]
          deny:
            - &admin {pkg: github.com/mcpvigil/mcpvigil/internal/app/admin, desc: admin is a higher layer}
        parts:
          files: ["**/proxy/**", "**/analyzers/**", "**/active/**", "**/storage/**", "**/metrics/**", "!$test"]
          deny:
            - *admin
            - &monitor {pkg: github.com/mcpvigil/mcpvigil/internal/app/monitor, desc: monitor is a higher layer}
            - &report {pkg: github.com/mcpvigil/mcpvigil/internal/app/report, desc: report is a higher layer}
        foundations:
          files: ["**/internal/wire/**", "**/internal/redact/**", "**/internal/baseline/**", "**/internal/child/**", "!$test"]
          deny:
            - *admin
            - *monitor
            - *report
            - {pkg: github.com/mcpvigil/mcpvigil/proxy, desc: proxy is a higher layer}
            - {pkg: github.com/mcpvigil/mcpvigil/analyzers, desc: analyzers is a higher layer}
            - {pkg: github.com/mcpvigil/mcpvigil/active, desc: active is a higher layer}
            - {pkg: github.com/mcpvigil/mcpvigil/storage, desc: storage is a higher layer}
            - {pkg: github.com/mcpvigil/mcpvigil/metrics, desc: metrics is a higher layer}
        configs:
          files: ["**/configs/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/mcpvigil/mcpvigil/record
            - github.com/mcpvigil/mcpvigil/configs
            - github.com/mcpvigil/mcpvigil/internal/base/clientconfig
            - github.com/mcpvigil/mcpvigil/internal/base/naming
            - github.com/mcpvigil/mcpvigil/internal/base/textfile
            - github.com/mcpvigil/mcpvigil/internal/base/text
            - github.com/mcpvigil/mcpvigil/internal/base/yamlfile
          deny:
            - {pkg: github.com/mcpvigil/mcpvigil/, desc: configs sits just above record}
        record:
          files: ["**/record/**", "!$test"]
          allow: [$gostd]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpvigil/mcpvigil]
