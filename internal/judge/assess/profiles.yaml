# What clients expect of a server. A requirement's id names a test in needs.go.
# These are the expectations that mcpval's profiles of that month record.
date: 2026-04
source: mcpval client profiles, https://github.com/navalerakesh/mcp-validation-security at b685df85
profiles:
  - name: claude-code
    title: Claude Code
    required: [some-surface, valid-tool-results, valid-prompts-and-resources]
    recommended: [descriptions, titles, accepted-schemas, annotations, destructive-hints, identity,
      instructions, short-texts, all-lists-announce-changes, oauth-metadata]
    note: A tool can raise its result limit with anthropic/maxResultSizeChars in _meta.
  - name: vscode-copilot-agent
    title: VS Code Copilot agent
    required: [some-surface, valid-tool-results, valid-prompts-and-resources]
    recommended: [descriptions, titles, accepted-schemas, annotations, destructive-hints, identity, tools-announce-changes]
  - name: github-copilot-cli
    title: GitHub Copilot CLI
    required: [a-tool, valid-tool-results]
    recommended: [descriptions, titles, accepted-schemas, annotations]
  - name: github-copilot-cloud-agent
    title: GitHub Copilot cloud agent
    required: [a-tool, valid-tool-results, no-oauth, destructive-hints]
    recommended: [descriptions, titles, accepted-schemas, tools-only, identity]
  - name: visual-studio-copilot
    title: Visual Studio Copilot
    required: [some-surface, valid-tool-results, valid-prompts-and-resources]
    recommended: [descriptions, titles, accepted-schemas, annotations, destructive-hints, identity, tools-announce-changes]
    note: This client supports sampling.
