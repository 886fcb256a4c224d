"""Times ragstone and its peers on the same jobs, one after the other, and prints a table. `benches/run` starts it."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import serving

HERE = Path(__file__).resolve().parent
QUERY = "how do I read a gzip file line by line"
ENGLISH_SETS = ("scifact", "cranfield", "cacm")

FORMAT_PEERS = dict.fromkeys(("docx", "pptx", "xlsx", "xls", "html", "epub", "csv", "ipynb"), "markitdown") | {
    "pdf": "pymupdf"
}

SPEECH_MODELS = os.environ.get("SPEECH_MODELS", "openai/whisper-tiny openai/whisper-base").split()

Record = dict[str, Any]


@dataclass
class Run:
    seconds: float
    peak_mb: float
    output: str

    def records(self) -> list[Record]:
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]


@dataclass
class Row:
    job: str
    ours: float
    peer: str
    theirs: float
    higher_is_better: bool = False

    def __str__(self) -> str:
        more, less = (self.ours, self.theirs) if self.higher_is_better else (self.theirs, self.ours)
        ratio = f"{figure(more / less)}x" if less else ""
        return f"| {self.job} | {figure(self.ours)} | {self.peer} | {figure(self.theirs)} | {ratio} |"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.4g}"


def run(*command: str | Path, env: dict[str, str] | None = None) -> Run:
    """The whole process: its time, its peak resident memory and what it prints."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, env=os.environ | (env or {}))
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def peer(script: str, *arguments: str | Path, env: dict[str, str] | None = None) -> Run:
    return run(sys.executable, HERE / "peers" / script, *arguments, env=env)


def built() -> dict[str, Path]:
    """Builds before anything is timed, and gives the executables by name."""
    # Naming the packages leaves out Lance, which takes longer to build than all the rest.
    packages = [f"--package=ragstone-{name}" for name in ("cli", "embeddings", "loaders")]
    benches = [f"--bench={name}" for name in ("encoder", "formats", "search_rate")]
    build = ("cargo", "build", "--release", *packages, "--bin=ragstone", *benches)
    messages = run(*build, "--manifest-path", HERE.parent / "Cargo.toml", "--message-format=json").records()
    return {m["target"]["name"]: Path(m["executable"]) for m in messages if m.get("executable")}


def documents() -> Path | None:
    if folder := os.environ.get("DOCUMENTS"):
        return Path(folder)
    print("Skipped a job: DOCUMENTS names no folder.", file=sys.stderr)
    return None


def median_seconds(*command: str | Path) -> float:
    return statistics.median(run(*command).seconds for _ in range(21))


def best_times(*command: str | Path) -> dict[str, float]:
    """For each file that the command could read, the least of three times."""
    records = [record for _ in range(3) for record in run(*command).records() if record["seconds"]]
    return {record["file"]: record["seconds"] for record in sorted(records, key=lambda record: -record["seconds"])}


def against_best(job: str, ours: float, peers: list[Record], key: str, higher_is_better: bool = False) -> Row:
    best = (max if higher_is_better else min)((each for each in peers if each[key]), key=lambda each: each[key])
    return Row(job, ours, best["peer"], best[key], higher_is_better)


def word_error_rate(heard: list[Record], said: list[str]) -> float:
    """The edits that turn the words said into those heard, for each word said. Case and punctuation do not count."""
    edits = count = 0
    for record, text in zip(heard, said, strict=True):
        found, right = (re.findall(r"[\w']+", each.lower().replace("mr.", "mister")) for each in (record["text"], text))
        row = list(range(len(found) + 1))
        for word in right:
            above, row = row, [row[0] + 1]
            for at, other in enumerate(found):
                row.append(min(row[at] + 1, above[at + 1] + 1, above[at] + (word != other)))
        edits, count = edits + row[-1], count + len(right)
    return edits / count


@dataclass
class Bench:
    work: Path
    sets: Path
    scratch: Path
    ragstone: Path
    encoder: Path
    loaders: Path
    search_rate: Path

    def vectors(self) -> Path:
        if not (self.work / "vec/query.jsonl").exists():
            peer("vectors.py", self.work / "text", self.work / "vec", "200000")
        return self.work / "vec"

    def sentences(self) -> Path:
        """An index of the texts of `vectors`."""
        index, texts = self.work / "vec/.ragstone", self.vectors() / "base.jsonl"
        run(self.ragstone, "index", texts, "--id-field", "id", "--text-field", "text", "--index", index)
        return index

    def embed(self) -> Iterator[Row]:
        texts = self.sets / "scifact/corpus.jsonl"
        (ours,) = run(self.encoder, texts, "100", "best").records()
        whole = run(self.ragstone, "embed", texts, "--out", self.scratch / "scifact.npy")
        peers = peer("embed.py", texts, "onnx-int8", "openvino").records()
        rate = peers[0]["tokens"] / whole.seconds
        yield against_best("Embed SciFact, whole process, tokens/s", rate, peers, "tokens_per_s", True)
        yield against_best("Embed one query, ms", ours["query_ms"], peers, "query_ms")

    def avx2(self) -> Iterator[Row]:
        texts = self.scratch / "300.jsonl"
        texts.write_bytes(b"".join((self.sets / "scifact/corpus.jsonl").read_bytes().splitlines(keepends=True)[:300]))
        ours, stock = (each["tokens_per_s"] for each in run(self.encoder, texts, "300", "avx2", "stock").records())
        yield Row("Embed on AVX2, tokens/s", ours, "stock candle", stock, True)
        (held,) = peer(
            "embed.py", texts, "openvino", env={"ONEDNN_MAX_CPU_ISA": "AVX2", "OPENVINO_PRECISION": "f32"}
        ).records()
        yield Row("Embed on AVX2, tokens/s", ours, "openvino held to AVX2", held["tokens_per_s"], True)

    def folder(self) -> Iterator[Row]:
        manual, index, store = self.work / "text/python", self.scratch / "index", self.scratch / "llamaindex"
        sync = (self.ragstone, "index", manual, "--index", index)
        ours, theirs = run(*sync), peer("llamaindex.py", "index", manual, store)
        yield Row("Index the Python manual, s", ours.seconds, "llamaindex", theirs.seconds)
        yield Row("Its peak memory, MB", ours.peak_mb, "llamaindex", theirs.peak_mb)
        refresh = peer("llamaindex.py", "index", manual, store).seconds
        yield Row("Sync with nothing changed, s", median_seconds(*sync), "llamaindex", refresh)
        search = median_seconds(self.ragstone, "search", QUERY, "--index", index)
        yield Row(
            "Search from a cold process, s", search, "llamaindex", peer("llamaindex.py", "search", QUERY, store).seconds
        )

    def nearest(self) -> Iterator[Row]:
        (ours,) = run(self.ragstone, "bench", "stores", self.vectors(), "--store", "local", "--json").records()
        peers = peer("ann.py", self.vectors(), "hnswlib", "faiss", "symphonyqg").records()
        for recall in (95, 99):
            key = f"qps_at_{recall}"
            yield against_best(f"Nearest neighbours at recall 0.{recall}, queries/s", ours[key], peers, key, True)
        yield against_best("Build the vector index, s", ours["build_s"], peers[:1], "build_s")

    def hybrid(self) -> Iterator[Row]:
        (ours,) = run(self.ragstone, "bench", "search", self.vectors(), "--json").records()
        peers = peer("hybrid.py", self.vectors()).records()
        for percentile in ("p50", "p99"):
            yield against_best(f"Hybrid query, {percentile}, ms", ours[f"{percentile}_ms"], peers, f"{percentile}_ms")

    def serving(self) -> Iterator[Row]:
        queries, index = self.vectors() / "query.jsonl", self.scratch / "served"
        shutil.copytree(self.sentences(), index)
        library = max(each["qps"] for each in run(self.search_rate, index, queries).records())
        (lancedb,) = peer("hybrid.py", self.vectors()).records()
        with serving.served(self.ragstone, index, self.scratch) as served:
            serving.finish(served.start_load(queries, 5))
            load = serving.finish(served.start_load(queries, 30))
            yield Row("Searches over HTTP, a second", load.rate, "the library", library, True)
            yield Row("Searches over HTTP, a second", load.rate, "lancedb, one caller", lancedb["serial_qps"], True)
            yield Row("Searches over HTTP, a second", load.rate, "lancedb, several callers", lancedb["qps"], True)
            print(f"Alone: {load}", file=sys.stderr, flush=True)
            soak = served.soak(queries, self.work / "text/linux", int(os.environ.get("SOAK_SECONDS", 600)))
            print(f"Beside a sync: {soak}", file=sys.stderr)
            if load.errors or soak.load.errors:
                sys.exit("some requests failed")

    def quality(self) -> Iterator[Row]:
        english = []
        for folder in sorted(path.parent for path in self.sets.glob("*/corpus.jsonl")):
            (ours,) = run(self.ragstone, "eval", folder, "--mode", "hybrid", "--json").records()
            theirs = [each for each in peer("quality.py", folder).records() if each["mode"] == "hybrid"]
            yield (row := against_best(f"nDCG@10, {folder.name}", ours["ndcg_at_10"], theirs, "ndcg_at_10", True))
            english += [row] if folder.name in ENGLISH_SETS else []
        if len(english) == len(ENGLISH_SETS):
            our_mean, their_mean = statistics.mean(r.ours for r in english), statistics.mean(r.theirs for r in english)
            yield Row(f"nDCG@10, mean of {', '.join(ENGLISH_SETS)}", our_mean, "lancedb", their_mean, True)

    def formats(self) -> Iterator[Row]:
        if not (folder := documents()):
            return
        for extension, name in FORMAT_PEERS.items():
            files = sorted(folder.rglob(f"*.{extension}"))
            ours = best_times(self.loaders, *files)
            theirs = best_times(sys.executable, HERE / "peers/formats.py", name, *files)
            if both := ours.keys() & theirs.keys():
                our_ms, their_ms = (1e3 * sum(times[file] for file in both) for times in (ours, theirs))
                yield Row(f"Read {len(both)} {extension} files, ms", our_ms, name, their_ms)

    def speech(self) -> Iterator[Row]:
        if not (folder := documents()):
            return
        listed = map(json.loads, (folder / "expected.jsonl").read_text().splitlines())
        clips = {folder / each["file"]: each["transcript"] for each in listed if "transcript" in each}
        # The long recording is the start of a licence, read by espeak-ng.
        text = " ".join(Path("/usr/share/common-licenses/GPL-3").read_text().split("Preamble")[1].split()[:555])
        read, long = self.scratch / "read.wav", self.scratch / "long.wav"
        run("espeak-ng", "-v", "en-us", "-s", "160", "-w", read, text)
        run("ffmpeg", "-v", "error", "-y", "-i", read, "-ar", "16000", long)
        with wave.open(str(long)) as sound:
            seconds = sound.getnframes() // sound.getframerate()
        for model in SPEECH_MODELS:
            run(self.ragstone, "transcribe", "--model", model, *clips)
            for name, said in ((f"{len(clips)} clips", clips), (f"{seconds} s of speech", {long: text})):
                ours = run(self.ragstone, "transcribe", "--json", "--model", model, *said)
                theirs, job = peer("speech.py", model, *said), f"{name}, {model.split('/')[-1]}"
                at_work = sum(record["took"] for record in theirs.records())
                yield Row(f"Transcribe {job}, whole process, s", ours.seconds, "transformers", theirs.seconds)
                yield Row("The same, s", ours.seconds, "transformers once it has loaded", at_work)
                yield Row("Its peak memory, MB", ours.peak_mb, "transformers", theirs.peak_mb)
                our_rate, their_rate = (word_error_rate(each.records(), [*said.values()]) for each in (ours, theirs))
                yield Row("Its word error rate", our_rate, "transformers", their_rate)


JOBS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    job.__name__: job
    for job in (
        Bench.embed,
        Bench.avx2,
        Bench.folder,
        Bench.nearest,
        Bench.hybrid,
        Bench.serving,
        Bench.quality,
        Bench.formats,
        Bench.speech,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="holds the peers and their data")
    parser.add_argument("sets", type=Path, help="a folder of BEIR-layout sets, scifact among them")
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"no job is called {', '.join(unknown)}")

    programs = built()
    print("| Job | ragstone | Peer | Its figure | ragstone is ahead by |\n|---|--:|---|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        bench = Bench(
            arguments.work,
            arguments.sets,
            Path(scratch),
            programs["ragstone"],
            programs["encoder"],
            programs["formats"],
            programs["search_rate"],
        )
        for job in arguments.jobs or JOBS:
            for row in JOBS[job](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
