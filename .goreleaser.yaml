# `goreleaser release --snapshot --clean` builds all of this into dist/. The SBOMs need syft.
version: 2
project_name: mcpvigil

builds:
  - main: ./cmd/mcpvigil
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/mcpvigil/mcpvigil/internal/base/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]

sboms:
  - artifacts: archive

checksum:
  name_template: checksums.txt

release:
  draft: true
