"""A server on the Python SDK, with its defaults for Streamable HTTP."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("greeter", host="127.0.0.1", port=3000, log_level="CRITICAL")


@server.tool()
def greet(name: str) -> str:
    """Returns a greeting."""
    return f"Hello, {name}."


server.run("streamable-http")
