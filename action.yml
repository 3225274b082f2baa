name: mcpvigil
description: Scan an MCP server for protocol faults, poisoning, leaks and injection flaws, or replay recorded calls against a new release
branding:
  icon: shield
  color: blue

inputs:
  server:
    description: The server's URL, or the command that starts it
  config-file:
    description: A config file whose targets are scanned, in place of server
  candidate:
    description: A new release's URL or command. The step then replays traffic against it, and does not scan
  control:
    description: With candidate, the present release's URL or command
  traffic:
    description: A traffic export, which holds the calls to replay or to start a scan from
  write-surface:
    description: With candidate, the file that gets what it offers if the replay passes
  source:
    description: A source folder to check as well
  access:
    description: How the server is meant to be reached (public, authenticated or enterprise)
  token:
    description: A bearer token for the server
  mcpspec:
    description: The protocol revision to speak
  calls:
    description: Which tools may be called (none, read-only or all)
  policy:
    description: Which findings fail the step (advisory, balanced or strict)
    default: balanced
  waivers:
    description: A file of waivers
  max-concurrency:
    description: The most requests at once
  extra-args:
    description: More arguments for mcpvigil scan or replay, split at white space
  output-dir:
    description: The folder that gets the report in every format
    default: mcpvigil-report
  version:
    description: A release of mcpvigil to install. The default builds the action's own revision
  github-summary:
    description: Write a step summary
    default: "true"
  github-annotations:
    description: Annotate the run
    default: "true"
  upload-artifacts:
    description: Upload the output folder
    default: "true"
  artifact-name:
    description: The name of the uploaded artifact
    default: mcpvigil-report

outputs:
  verdict:
    description: pass or fail; empty if the scan gave no result
    value: ${{ steps.scan.outputs.verdict }}
  standing:
    description: The verdict, or not-tested or partial if it is pass only because nothing, or not all, was tested
    value: ${{ steps.scan.outputs.standing }}
  trust-level:
    description: L1 to L5
    value: ${{ steps.scan.outputs.trust-level }}
  sarif-file:
    description: The path of the SARIF report; empty if the scan gave no result
    value: ${{ steps.scan.outputs.sarif-file }}

# Inputs reach the scripts as variables, so that none is read as shell code.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false

    - name: Install mcpvigil
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        CGO_ENABLED: "0"
      run: |
        export GOBIN="$RUNNER_TEMP/mcpvigil"
        if [ -n "$VERSION" ]; then
          go install "github.com/mcpvigil/mcpvigil/cmd/mcpvigil@$VERSION"
        else
          go -C "$GITHUB_ACTION_PATH" install ./cmd/mcpvigil
        fi
        echo "$GOBIN" >> "$GITHUB_PATH"

    - name: Scan
      id: scan
      shell: bash
      env:
        IN_SERVER: ${{ inputs.server }}
        IN_CONFIG: ${{ inputs.config-file }}
        IN_CANDIDATE: ${{ inputs.candidate }}
        IN_CONTROL: ${{ inputs.control }}
        IN_TRAFFIC: ${{ inputs.traffic }}
        IN_SURFACE: ${{ inputs.write-surface }}
        IN_SOURCE: ${{ inputs.source }}
        IN_ACCESS: ${{ inputs.access }}
        IN_MCPSPEC: ${{ inputs.mcpspec }}
        IN_CALLS: ${{ inputs.calls }}
        IN_POLICY: ${{ inputs.policy }}
        IN_WAIVERS: ${{ inputs.waivers }}
        IN_CONCURRENCY: ${{ inputs.max-concurrency }}
        IN_EXTRA: ${{ inputs.extra-args }}
        IN_OUTPUT: ${{ inputs.output-dir }}
        IN_SUMMARY: ${{ inputs.github-summary }}
        IN_ANNOTATIONS: ${{ inputs.github-annotations }}
        MCPVIGIL_TOKEN: ${{ inputs.token }}
      run: |
        args=()
        flag() { if [ -n "$2" ]; then args+=("--$1=$2"); fi; }
        flag server "$IN_SERVER"
        flag config "$IN_CONFIG"
        flag candidate "$IN_CANDIDATE"
        flag control "$IN_CONTROL"
        flag traffic "$IN_TRAFFIC"
        flag write-surface "$IN_SURFACE"
        flag source "$IN_SOURCE"
        flag access "$IN_ACCESS"
        flag mcpspec "$IN_MCPSPEC"
        flag calls "$IN_CALLS"
        flag policy "$IN_POLICY"
        flag waivers "$IN_WAIVERS"
        flag max-concurrency "$IN_CONCURRENCY"
        flag github-summary "$IN_SUMMARY"
        flag github-annotations "$IN_ANNOTATIONS"
        flag output "$IN_OUTPUT/"
        set -f
        for word in $IN_EXTRA; do args+=("$word"); done

        rm -f "$IN_OUTPUT/result.json"
        status=0
        command=scan
        if [ -n "$IN_CANDIDATE" ]; then command=replay; fi
        mcpvigil "$command" "${args[@]}" || status=$?
        if [ -f "$IN_OUTPUT/result.json" ]; then
          # By their indentation, as not every runner has jq.
          sed -n -e 's/^  "verdict": "\([a-z]*\)".*/verdict=\1/p' -e 's/^    "level": "\(L[1-5]\)".*/trust-level=\1/p' \
            "$IN_OUTPUT/result.json" >> "$GITHUB_OUTPUT"
          echo "sarif-file=$IN_OUTPUT/results.sarif" >> "$GITHUB_OUTPUT"
          sed -n 's/^  "standing": "\([a-z-]*\)".*/standing=\1/p' "$IN_OUTPUT/result.json" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.upload-artifacts == 'true' && steps.scan.outputs.verdict != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.output-dir }}
