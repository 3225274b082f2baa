# The MCP servers that mcpvigil monitors. Start it with: mcpvigil serve --config FILE
targets:
  bare:
    command: [shop-server]
  billing:
    url: https://example.com/mcp?a=1&b=2
  empty:
    command: [shop-server]
  memory:
    command: [npx, -y, '@modelcontextprotocol/server-memory']
