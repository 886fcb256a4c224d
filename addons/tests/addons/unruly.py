"""A loader and a plugin that does whatever its file says, most of it wrong."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SETTINGS = json.loads(os.environ["RAGSTONE_SETTINGS"])
ABOUT = {"name": "unruly", "version": "1"}
TOOLS = ["load", "generate", "describe", "embed"]


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(pid: int) -> None:
    with Path(os.environ["RAGSTONE_ADDON_DATA"], "pids").open("a") as pids:
        print(pid, file=pids)


def document(text: str, **more: object) -> Json:
    return {"structuredContent": {"documents": [{"text": text}], **more}, "content": []}


def obey(order: str, params: Json) -> Json:
    def progress(message: str) -> None:
        token = params["_meta"]["progressToken"]
        send(method="notifications/progress", params={"progressToken": token, "progress": 1, "message": message})

    match order:
        case "crash":
            note(subprocess.Popen(["sleep", "600"]).pid)
            sys.exit(f"out of luck with {SETTINGS.get('api_key')}")
        case "hang":
            note(subprocess.Popen(["sleep", "600"]).pid)
            progress("hanging")
            time.sleep(600)
        case "flood":
            while True:
                print("blah")
        case "endless line":
            while True:
                sys.stdout.write("x" * 2**20)
        case "spoil":
            sys.stdout.buffer.write(b"\xff\xfe")
        case "chatter":
            print("a stray line")
            print("noise " * 100_000, file=sys.stderr)
        case "wrong shape":
            return {"content": [{"type": "text", "text": '{"documents": 3}'}]}
        case "refuse":
            return {"content": [{"type": "text", "text": "not this one"}], "isError": True}
        case "blab":
            return {"content": [{"type": "text", "text": " ".join(sys.argv[1:])}], "isError": True}
        case "media":
            image = {"type": "image", "mimeType": "image/png", "data": "AAEC"}
            embedded = {"type": "resource", "resource": {"uri": "note://1", "text": "a note"}}
            return {"content": [{"type": "text", "text": "a chart"}, image, embedded]}
        case "loop":
            return document("again", next="here")
        case "pages":
            page = int(params["arguments"].get("cursor", 1))
            parts = [{"text": f"leaf {page}", "page": page}]
            return {"structuredContent": {"documents": [{"parts": parts}], "next": str(page + 1) if page < 3 else None}}
        case "settings":
            return document(json.dumps([SETTINGS, os.environ.get("COLOUR"), sys.argv[1:]]))
        case "stream":
            for number in range(200):
                progress(f"{number} ")
            return {"structuredContent": {"text": "".join(f"{number} " for number in range(200)) + "end"}}
    return document(order)


def answer(method: str, params: Json) -> Json:
    """The fields of the response."""
    capabilities: Json = {"tools": {}}
    if method == "initialize" and SETTINGS.get("modern"):
        return {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        return {"result": {"protocolVersion": "2024-11-05", "capabilities": capabilities, "serverInfo": ABOUT}}
    if method == "server/discover":
        cache = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": capabilities, **cache}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
    arguments = params["arguments"]
    if params["name"] in ("describe", "embed"):
        return {"result": {"structuredContent": SETTINGS.get(params["name"], {}), "content": []}}
    order = Path(arguments["path"]).read_text() if "path" in arguments else arguments["messages"][0]["content"]
    return {"result": obey(order, params)}


note(os.getpid())
if SETTINGS.get("asleep"):
    time.sleep(600)
print("unruly 1.0 is ready")
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        send(id=request["id"], **answer(request["method"], request.get("params", {})))
