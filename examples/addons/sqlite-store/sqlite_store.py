"""A store in one SQLite file. It uses no SDK: `serve` is all of MCP that an add-on needs."""

import heapq
import json
import math
import os
import re
import secrets
import sqlite3
import sys
from array import array
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FILE = Path(os.environ["RAGSTONE_STORE_FOLDER"], "store.sqlite")
SCHEMA = """
create table if not exists head (one integer primary key, model, generation);
create table if not exists sources (name primary key, fingerprint, chunks);
create table if not exists chunks (place integer primary key, id unique, source, hash, vector, chunk);
create index if not exists by_source on chunks (source);
create index if not exists by_hash on chunks (hash);
create virtual table if not exists words using fts5 (text);
"""


class Snapshot:
    """In WAL mode, an open transaction sees one commit for as long as it lasts."""

    def __init__(self) -> None:
        self.db = sqlite3.connect(FILE if FILE.exists() else "", timeout=30)
        if self.db.execute("select 1 from sqlite_master where name = 'words'").fetchone() is None:
            self.db = sqlite3.connect("")
            self.db.executescript(SCHEMA)
        self.db.execute("begin")
        self.head = self.db.execute("select model, generation from head").fetchone() or ("null", 0)

    @cached_property
    def vectors(self) -> list[tuple[str, tuple[float, ...], float]]:
        rows = ((id, tuple(array("f", vector))) for id, vector in self.db.execute("select id, vector from chunks"))
        return [(id, vector, math.hypot(*vector) ** 2) for id, vector in rows]

    def matches(self, query: str) -> tuple[dict[str, float], bool]:
        """The scores of the chunks that have all quoted phrases, or else any word; and whether a phrase was found."""
        phrases = " AND ".join(re.findall(r'"[^"]+"', query))
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "select id, -bm25(words) from words join chunks on place = words.rowid where words match ?"
        scores = dict(self.db.execute(sql, [phrases or words or '""']))
        return scores, bool(phrases and scores)


snapshots: dict[int, Snapshot] = {}
writer: sqlite3.Connection | None = None
tools: dict[str, Callable[..., Json | None]] = {}


def tool(function: Callable[..., Json | None]) -> Callable[..., Json | None]:
    tools[function.__name__] = function
    return function


def transaction() -> sqlite3.Connection:
    """The first change opens one, and `commit` ends it."""
    global writer
    if writer is None:
        writer = sqlite3.connect(FILE, timeout=30)
        writer.executescript(f"pragma journal_mode = wal; begin; {SCHEMA} commit;")
    return writer


def best(negated: list[tuple[float, str]], k: int) -> Json:
    hits = heapq.nsmallest(k, negated)
    return {"ids": [id for _, id in hits], "scores": [-score for score, _ in hits]}


@tool
def snapshot(snapshot: int, keep: list[int]) -> Json:
    for number in snapshots.keys() - keep:
        snapshots.pop(number).db.close()
    latest = Snapshot()
    snapshots[snapshot] = latest
    return {"model": json.loads(latest.head[0]), "generation": latest.head[1]}


@tool
def sources(snapshot: int, start: str, limit: int) -> Json:
    rows = snapshots[snapshot].db.execute("select * from sources where name >= ? order by 1 limit ?", [start, limit])
    return {"sources": [{"name": name, "fingerprint": mark, "chunks": count} for name, mark, count in rows]}


@tool
def chunks(snapshot: int, source: str) -> Json:
    rows = snapshots[snapshot].db.execute("select id from chunks where source = ? order by place", [source])
    return {"ids": [id for (id,) in rows]}


@tool
def sample(snapshot: int, limit: int) -> Json:
    return {
        "ids": [id for (id,) in snapshots[snapshot].db.execute("select id from chunks order by id limit ?", [limit])]
    }


@tool
def fetch(snapshot: int, ids: list[str], vectors: bool) -> Json:
    found = (
        snapshots[snapshot].db.execute("select chunk, vector from chunks where id = ?", [id]).fetchone() for id in ids
    )
    return {
        "rows": [row and {"chunk": row[0], "vector": array("f", row[1]).tolist() if vectors else None} for row in found]
    }


@tool
def vectors_by_hash(snapshot: int, hashes: list[str]) -> Json:
    found = (
        snapshots[snapshot].db.execute("select vector from chunks where hash = ?", [it]).fetchone() for it in hashes
    )
    return {"vectors": [row and array("f", row[0]).tolist() for row in found]}


@tool
def nearest(snapshot: int, vector: list[float], k: int, **_: object) -> Json:
    # The dot product follows from the distance, which Python computes in C. ragstone applies the filter.
    query, square = tuple(vector), math.hypot(*vector) ** 2
    return best(
        [((math.dist(query, row) ** 2 - square - own) / 2, id) for id, row, own in snapshots[snapshot].vectors], k
    )


@tool
def keyword(snapshot: int, query: str, k: int, **_: object) -> Json:
    scores, is_binding = snapshots[snapshot].matches(query)
    return best([(-score, id) for id, score in scores.items()], k) | {"binding": is_binding}


@tool
def keyword_scores(snapshot: int, query: str, ids: list[str]) -> Json:
    scores, _ = snapshots[snapshot].matches(query)
    return {"scores": [scores.get(id, 0) for id in ids]}


@tool
def clear() -> None:
    for table in ["words", "chunks", "sources"]:
        transaction().execute(f"delete from {table}")


@tool
def remove(sources: list[str]) -> None:
    for name in sources:
        transaction().execute("delete from words where rowid in (select place from chunks where source = ?)", [name])
        transaction().execute("delete from chunks where source = ?", [name])
        transaction().execute("delete from sources where name = ?", [name])


@tool
def add(sources: list[Json], rows: list[Json]) -> None:
    transaction().executemany("insert into sources values (:name, :fingerprint, :chunks)", sources)
    for row in rows:
        row["vector"] = array("f", row["vector"])
        added = transaction().execute("insert into chunks values (null, :id, :source, :hash, :vector, :chunk)", row)
        transaction().execute("insert into words (rowid, text) values (?, ?)", [added.lastrowid, row["text"]])


@tool
def commit(model: Json) -> None:
    transaction().execute("replace into head values (1, ?, ?)", [json.dumps(model), secrets.randbits(52)])
    transaction().commit()


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"name": "sqlite-store", "version": "1.0.0"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]}
    try:
        return {"content": [{"type": "text", "text": json.dumps(tools[params["name"]](**params["arguments"]))}]}
    except (sqlite3.Error, KeyError) as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


serve()
