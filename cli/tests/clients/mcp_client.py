"""usage: mcp_client.py RAGSTONE URL TOOLS, where TOOLS is what `ragstone tools --json` lists."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

ragstone, url, tools = sys.argv[1:]
MANUAL = re.sub(r" \n", "\n", Path("docs/manual.md").read_text("utf-8"))


async def use(client):
    async def call(name, is_error=False, **arguments):
        result = await client.call_tool(name, arguments)
        assert result.is_error == is_error, result
        return result.content[0].text

    listed = (await client.list_tools()).tools
    assert [(tool.name, tool.input_schema) for tool in listed] == [
        (t["name"], t["parameters"]) for t in json.loads(tools)
    ]
    assert all(tool.annotations.read_only_hint for tool in listed)

    (found,) = json.loads(await call("search", query="serviced", k=1))["passages"]
    assert "every 90 days" in found["text"] and found["location"] == "docs/manual.md:5", found
    around = json.loads(await call("read", source=found["source"], position=found["position"], before=1, after=1))
    assert [passage["text"] + "\n\n" for passage in around["passages"]] == re.findall(r"#[^#]*", MANUAL), around
    assert await call("list_sources", prefix="docs/m") == '"docs/manual.md" (3 chunks)'
    assert "missing field `query`" in await call("search", is_error=True)
    assert "no source" in await call("read", is_error=True, source=os.path.abspath("docs/manual.md"))


async def main():
    for server in (StdioServerParameters(command=ragstone, args=["mcp"], env=dict(os.environ)), f"{url}/mcp"):
        for mode in ("auto", "legacy"):
            async with Client(server, mode=mode) as client:
                await use(client)


asyncio.run(main())
