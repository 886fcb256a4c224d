"""A loader: each top-level key of a property list becomes a heading, with its values below it."""

import plistlib
from collections.abc import Iterator
from typing import Any
from xml.parsers.expat import ExpatError

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("plist")


def lines(value: object, label: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from lines(inner, f"{label}{key}: ")
    elif isinstance(value, list):
        for inner in value:
            yield from lines(inner, label)
    elif not isinstance(value, bytes):
        yield f"{label}{value}"


@server.tool()
def load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = plistlib.load(file)
    except (ValueError, ExpatError) as error:
        raise ToolError(f"it is not a property list: {error}") from error
    parts: list[dict[str, Any]] = []
    for key, value in content.items() if isinstance(content, dict) else [("Items", content)]:
        parts += [{"text": key, "heading": 1}, {"text": "\n".join(lines(value))}]
    return {"documents": [{"parts": parts}]}


server.run()
