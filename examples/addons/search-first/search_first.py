"""An agent for models that cannot call tools: it does the search itself, and leaves them only the answer."""

from typing import Any

from mcp.server import MCPServer

server = MCPServer("search-first")


@server.tool()
def step(messages: list[dict[str, Any]]) -> dict[str, Any]:
    if messages[-1]["role"] == "user":
        return {"tool_calls": [{"name": "search", "arguments": {"query": messages[-1]["content"]}}]}
    return {"ask_model": {"instructions": "The search is done. Answer from what it found.", "tools": []}}


server.run()
