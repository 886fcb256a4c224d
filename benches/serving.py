"""Puts `ragstone serve` under load with wrk, alone and beside a running sync. Linux only."""

import itertools
import json
import re
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CONNECTIONS = 64
FILES_A_SYNC = 4
FILES_KEPT = 100
SCRIPT = """
local requests, next = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", "/v1/search", nil, body) end
end
function request()
  next = next % #requests + 1
  return requests[next]
end
"""


@dataclass
class Load:
    rate: float
    p99: str
    errors: int


@dataclass
class Soak:
    load: Load
    syncs: int
    longest_lag: float
    """Seconds from a commit to the first answer that had its new document."""
    memory_mb: list[float]
    """The server's own, mapped files aside: the most in each tenth of the time."""


@dataclass
class Served:
    ragstone: Path
    index: Path
    scratch: Path
    pid: int
    url: str

    def start_load(self, queries: Path, seconds: int) -> subprocess.Popen[str]:
        script, bodies = self.scratch / "search.lua", self.scratch / "bodies"
        script.write_text(SCRIPT)
        bodies.write_text("".join(json.dumps({"query": json.loads(line)["text"]}) + "\n" for line in queries.open()))
        options = ("-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "-s", script)
        return subprocess.Popen(("wrk", *options, self.url, "--", bodies), stdout=subprocess.PIPE, text=True)

    def finds(self, word: str) -> bool:
        with urllib.request.urlopen(f"{self.url}/v1/search", json.dumps({"query": word}).encode()) as answer:
            return any(word in hit["text"] for hit in json.load(answer)["hits"])

    def memory_mb(self) -> float:
        return int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024

    def soak(self, queries: Path, texts: Path, seconds: int) -> Soak:
        """Another process syncs all the while: real files that come and go, and in between one marked document."""
        feed = self.scratch / "feed"
        feed.mkdir()
        sync = (self.ragstone, "index", feed, "--index", self.index)
        files = enumerate(itertools.cycle(sorted(texts.rglob("*.txt"))))
        lags: list[float] = []
        memory = [0.0] * 10
        load, started = self.start_load(queries, seconds), time.time()
        while load.poll() is None:
            word = f"marker{len(lags)}x"
            (feed / "marker.txt").write_text(f"This is {word}.")
            subprocess.run(sync, check=True, capture_output=True)
            committed = (self.index / "manifest").stat().st_mtime
            for number, file in itertools.islice(files, FILES_A_SYNC):
                shutil.copy(file, feed / f"{number % FILES_KEPT}.txt")
            with subprocess.Popen(sync, stdout=subprocess.DEVNULL) as syncing:
                while not self.finds(word):
                    assert time.time() - committed < 60, f"{word} is never found"
                lags.append(time.time() - committed)
            assert syncing.returncode == 0
            tenth = min(9, int(10 * (time.time() - started) / seconds))
            memory[tenth] = max(memory[tenth], self.memory_mb())
        return Soak(finish(load), 2 * len(lags), max(lags), memory)


def finish(load: subprocess.Popen[str]) -> Load:
    report = load.communicate()[0]
    errors = re.findall(r"\d+", "".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", report)))
    rate, p99 = re.findall(r"Requests/sec:\s+(\S+)", report)[0], re.findall(r"99%\s+(\S+)", report)[0]
    return Load(float(rate), p99, sum(map(int, errors)))


@contextmanager
def served(ragstone: Path, index: Path, scratch: Path) -> Iterator[Served]:
    with subprocess.Popen((ragstone, "serve", "--index", index, "--port", "0", "--json"), stdout=subprocess.PIPE) as it:
        try:
            assert it.stdout
            yield Served(ragstone, index, scratch, it.pid, json.loads(it.stdout.readline())["url"])
        finally:
            it.terminate()
