"""A plugin: an MCP server like any other, which knows nothing of ragstone."""

from datetime import date, timedelta

from mcp.server import MCPServer

server = MCPServer("dates", instructions="Never count days yourself: the date tools do it.")


@server.tool()
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


@server.tool()
def add_days(start: date, days: int) -> str:
    """Give the date, with its weekday, that lies so many days after another."""
    return f"{start + timedelta(days):%A, %Y-%m-%d}"


server.run()
