"""A web search: the bookmarks that a browser has exported, by how many of the query's words each has."""

import html
import json
import os
import re
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

FILE = Path(json.loads(os.environ["RAGSTONE_SETTINGS"]).get("file", ""))
LINK = re.compile(r'<a href="(https?://[^"]*)"[^>]*>([^<]*)', re.IGNORECASE)

server = MCPServer("bookmarks")


@server.tool()
def search(query: str, limit: int, offset: int) -> dict[str, list[dict[str, str]]]:
    if not FILE.is_file():
        raise ToolError("set `file` under [web.bookmarks] to the bookmarks that your browser exports")

    def score(page: dict[str, str]) -> int:
        return sum(word in " ".join(page.values()).casefold() for word in query.casefold().split())

    links = LINK.findall(FILE.read_text(errors="replace"))
    pages = [{"url": html.unescape(url), "title": html.unescape(title)} for url, title in links]
    return {"results": sorted(filter(score, pages), key=score, reverse=True)[offset : offset + limit]}


server.run()
