"""A language model: a command gets the conversation on its input, and what it prints is the reply."""

import asyncio
import codecs
import json
import os
import tempfile
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

COMMAND = json.loads(os.environ["RAGSTONE_SETTINGS"]).get("command")

server = MCPServer("pipe")


@server.tool()
async def generate(messages: list[dict[str, Any]], context: Context[Any, Any]) -> dict[str, str]:
    if not COMMAND:
        raise ToolError("set `command` under [llm.pipe] in your settings")
    with tempfile.TemporaryFile() as prompt:
        prompt.write("\n\n".join(message["content"] for message in messages).encode())
        prompt.seek(0)
        process = await asyncio.create_subprocess_exec(*COMMAND, stdin=prompt, stdout=asyncio.subprocess.PIPE)
    text, decoder = "", codecs.getincrementaldecoder("utf-8")("replace")
    while process.stdout and (block := await process.stdout.read(4096)):
        piece = decoder.decode(block)
        text += piece
        # The message of each notification is the next piece of the reply.
        await context.report_progress(len(text), message=piece)
    if await process.wait() != 0:
        raise ToolError(f"{COMMAND[0]} ended with status {process.returncode}")
    return {"text": text}


server.run()
