"""Times `notes mentions` and `notes risk-factors` beside EDS-NLP, in megabytes per CPU second. It takes a few minutes.

Needs ../shared, Linux, and in PEER_PYTHON a Python with the peers of ../shared/peers/text.
Our time is the whole command's, output and start-up included. The peer's leaves both out.
"""

import gzip
import json
import os
import random
import re
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from timing import SHARED, median, timed

COMMAND = (sys.executable, "-m", "chart2model", "notes")
USUAL, LARGE = 100_000_000, 1_000_000_000


def write_notes(path: Path, texts: list[str], size: int) -> float:
    """Repeats the texts up to a size. Gives the megabytes of text."""
    written = 0
    with path.open("w", encoding="utf-8") as file:
        for number in range(size):
            text = texts[number % len(texts)]
            file.write(json.dumps({"note_id": str(number), "text": text}) + "\n")
            written += len(text.encode())
            if written >= size:
                break
    return written / 1e6


def write_terms(path: Path, texts: list[str], count: int) -> None:
    """Phrases of one to three long words that occur in the notes, and made-up pairs of them to fill the count."""
    seen = Counter(
        " ".join(words[start : start + length])
        for text in texts
        for run in re.findall(r"\b[a-z]{5,}(?: [a-z]{5,})*", text.lower())
        for words in [run.split()]
        for length in (1, 2, 3)
        for start in range(len(words) - length + 1)
    )
    chance, real = random.Random(count), [phrase for phrase, times in seen.items() if times > 2]
    terms = set(chance.sample(real, min(count, len(real) // 2)))
    while len(terms) < count:
        terms.add(" ".join(chance.sample(real, 2)))
    path.write_text("\n".join(sorted(terms)), encoding="utf-8")


@contextmanager
def memory_of_children() -> Iterator[list[float]]:
    """Samples the megabytes that all our descendants hold together. Shared pages count once."""

    def held(process: str) -> float:
        total = 0.0
        with suppress(OSError, StopIteration):
            for task in Path(f"/proc/{process}/task").iterdir():
                for child in (task / "children").read_text().split():
                    lines = Path(f"/proc/{child}/smaps_rollup").read_text().splitlines()
                    total += next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024 + held(
                        child
                    )
        return total

    samples, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            samples.append(held("self"))

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        done.set()


def main() -> None:
    with gzip.open(SHARED / "data/notes/unlabelled.jsonl.gz", "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    with (SHARED / "data/notes/labelled.jsonl").open(encoding="utf-8") as lines:
        rich = [json.loads(line)["text"] for line in lines]
    print("| Job | Text, MB | MB per CPU s | Cores used | Peak MB | EDS-NLP | Ratio |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        sample, notes, terms, out = (
            Path(folder, name) for name in ("sample.jsonl", "notes.jsonl", "terms.txt", "out.csv")
        )
        write_notes(sample, texts, 5_000_000)

        def peer() -> float:
            script = SHARED / "peers/text/peers.py"
            finished = timed(os.environ["PEER_PYTHON"], script, "speed", "edsnlp", sample, terms)
            return float(json.loads(finished.output.splitlines()[-1])["MB_per_s"])

        def report(job: str, source: list[str], size: int, *arguments: object) -> None:
            megabytes = write_notes(notes, source, size)
            timed(*COMMAND, *arguments, sample, "--out", out)  # compiles the engine, if this is its first use
            speeds = [peer()]
            with memory_of_children() as samples:
                ours = median(
                    [timed(*COMMAND, *arguments, notes, "--out", out) for _ in range(3 if size < LARGE else 1)]
                )
            theirs, speed = (speeds[0] + peer()) / 2, megabytes / ours.cpu
            cells = (
                f"{speed:.1f}",
                f"{ours.cpu / ours.wall:.1f}",
                f"{max(*samples, ours.megabytes):.0f}",
                f"{theirs:.2f}",
            )
            print(f"| {job} | {megabytes:,.0f} | {' | '.join(cells)} | {speed / theirs:.1f} |", flush=True)

        for count in (100_000, 1000):
            write_terms(terms, texts, count)
            for size in (USUAL, LARGE):
                report(f"`mentions`, {count:,} terms", texts, size, "mentions", "--terms", terms)
        for size in (USUAL, LARGE):
            report("`risk-factors`", texts, size, "risk-factors")
        report("`risk-factors`, notes rich in them", rich, USUAL, "risk-factors")


if __name__ == "__main__":
    main()
