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
    # One rule for each layer, top first. A layer imports itself and those below it.
    # Only tests import internal/dev, which is no layer and may import any.
    depguard:
      rules:
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          list-mode: lax
          allow:
            - &app github.com/mcpvigil/mcpvigil/internal/app
            - &proxy github.com/mcpvigil/mcpvigil/proxy
            - &analyzers github.com/mcpvigil/mcpvigil/analyzers
            - &active github.com/mcpvigil/mcpvigil/active
            - &storage github.com/mcpvigil/mcpvigil/storage
            - &metrics github.com/mcpvigil/mcpvigil/metrics
            - &judge github.com/mcpvigil/mcpvigil/internal/judge
            - &store github.com/mcpvigil/mcpvigil/internal/store
            - &mcp github.com/mcpvigil/mcpvigil/internal/mcp
            - &configs github.com/mcpvigil/mcpvigil/configs
            - &record github.com/mcpvigil/mcpvigil/record
            - &base github.com/mcpvigil/mcpvigil/internal/base
          deny: &upward
            - {pkg: github.com/mcpvigil/mcpvigil/, desc: imports run down the layers; see docs/architecture.md}
        app:
          files: ["${base-path}/internal/app/**", "!$test"]
          list-mode: lax
          allow: [*app, *proxy, *analyzers, *active, *storage, *metrics, *judge, *store, *mcp, *configs, *record, *base]
          deny: *upward
        parts:
          files: ["${base-path}/proxy/**", "${base-path}/analyzers/**", "${base-path}/active/**", "${base-path}/storage/**", "${base-path}/metrics/**", "!$test"]
          list-mode: lax
          allow: [*proxy, *analyzers, *active, *storage, *metrics, *judge, *store, *mcp, *configs, *record, *base]
          deny: *upward
        judge:
          files: ["${base-path}/internal/judge/**", "!$test"]
          list-mode: lax
          allow: [*judge, *store, *mcp, *configs, *record, *base]
          deny: *upward
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          list-mode: lax
          allow: [*store, *mcp, *configs, *record, *base]
          deny: *upward
        mcp:
          files: ["${base-path}/internal/mcp/**", "!$test"]
          list-mode: lax
          allow: [*mcp, *configs, *record, *base]
          deny: *upward
        nouns:
          files: ["${base-path}/configs/**", "${base-path}/record/**", "!$test"]
          list-mode: lax
          allow: [*configs, *record, *base]
          deny: *upward
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow: [*base]
          deny: *upward
        record:
          files: ["${base-path}/record/**", "!$test"]
          allow: [$gostd]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpvigil/mcpvigil]
