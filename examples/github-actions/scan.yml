# Copy this to .github/workflows/ in the repository of an MCP server.
name: MCP scan

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci && npm run build

      - id: mcpvigil
        uses: mcpvigil/mcpvigil@main # pin a commit
        with:
          server: node dist/index.js
          source: .
          policy: balanced

      - if: ${{ !cancelled() && steps.mcpvigil.outputs.sarif-file != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.mcpvigil.outputs.sarif-file }}
          category: mcpvigil
