"""An embedder: a text's vector counts its runs of three letters."""

import json
import os
import zlib

from mcp.server import MCPServer

DIMENSION = int(json.loads(os.environ["RAGSTONE_SETTINGS"]).get("dimension", 256))

server = MCPServer("trigrams")


def vector(text: str) -> list[float]:
    counts = [0.0] * DIMENSION
    for word in text.casefold().split():
        for start in range(len(word)):
            counts[zlib.crc32(f" {word} "[start : start + 3].encode()) % DIMENSION] += 1
    return counts


@server.tool()
def models() -> dict[str, list[str]]:
    return {"models": ["default"]}


@server.tool()
def describe() -> dict[str, int]:
    # Without a tool `count_tokens`, a token is a byte.
    return {"dimension": DIMENSION, "window": 1000}


@server.tool()
def embed(texts: list[str]) -> dict[str, list[list[float]]]:
    return {"vectors": [vector(text) for text in texts]}


server.run()
