"""Notes, terms and labels of a given size, made by repeating the sample notes in ../shared."""

import datetime
import gzip
import json
import random
import re
from collections import Counter
from functools import cache
from itertools import count, cycle
from pathlib import Path

import polars as pl
from harness import SHARED

SAMPLES = SHARED / "data/notes"
FIRST_DAY = datetime.date(2000, 1, 1)


@cache
def sample(name: str) -> list[dict[str, str]]:
    with (gzip.open if name.endswith(".gz") else open)(SAMPLES / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts(name: str = "unlabelled.jsonl.gz") -> list[str]:
    return [note["text"] for note in sample(name)]


def write_notes(folder: Path, own: list[str], kilobytes: int, per_patient: int = 5) -> None:
    left = kilobytes * 1000
    with (folder / "notes.jsonl").open("w", encoding="utf-8") as file:
        for number, text in zip(count(), cycle(own)):
            date = FIRST_DAY + datetime.timedelta(number % per_patient * max(1500 // per_patient, 1))
            note = {"note_id": str(number), "patient_id": str(number // per_patient), "date": str(date)}
            print(json.dumps(note | {"text": text[:left]}), file=file)
            if (left := left - len(text)) <= 0:
                return


def write_terms(folder: Path, size: int) -> None:
    """Phrases of one to three long words that occur in the notes, and made-up pairs of them to fill the count."""
    seen = Counter(
        " ".join(words[start : start + length])
        for text in texts()
        for run in re.findall(r"\b[a-z]{5,}(?: [a-z]{5,})*", text.lower())
        for words in [run.split()]
        for length in (1, 2, 3)
        for start in range(len(words) - length + 1)
    )
    chance, real = random.Random(size), [phrase for phrase, times in seen.items() if times > 2]
    terms = set(chance.sample(real, min(size, len(real) // 2)))
    while len(terms) < size:
        terms.add(" ".join(chance.sample(real, 2)))
    (folder / "terms.txt").write_text("\n".join(sorted(terms)), encoding="utf-8")


def dictated(folder: Path, kilobytes: int, terms: int = 1000) -> None:
    write_notes(folder, texts(), kilobytes)
    write_terms(folder, terms)


def rich(folder: Path, kilobytes: int, per_patient: int = 5) -> None:
    """Notes that were chosen for their risk factors."""
    write_notes(folder, texts("labelled.jsonl"), kilobytes, per_patient)
    write_terms(folder, 1000)


def one_line(folder: Path, kilobytes: int) -> None:
    """One note, with no line end or full stop."""
    line = re.sub(r"[\s.]+", " ", " ".join(texts("labelled.jsonl")))
    write_notes(folder, [line * (kilobytes * 1000 // len(line) + 1)], kilobytes)
    write_terms(folder, 1000)


def lab_tables(folder: Path, kilobytes: int) -> None:
    """Notes that are all table: 50 rows each, with columns collapsed and a cell missing in every other row."""
    chance = random.Random(0)

    def row(day: int) -> str:
        cells = [f"{chance.uniform(5, 12):.1f}", *(str(chance.randint(low, low + 60)) for low in (70, 30, 150))]
        return " ".join([str(FIRST_DAY - datetime.timedelta(day)), *cells[: 4 - day % 2]])

    tables = ["\n".join(["LABS:", "Date A1c LDL HDL Cholesterol", *map(row, range(50))]) for _ in range(100)]
    write_notes(folder, tables, kilobytes)


def labelled(folder: Path, size: int) -> None:
    """Notes with their gold, and two systems that each lose a tenth of its tags."""
    notes = pl.DataFrame(sample("labelled.jsonl")).select("note_id", "text").sample(size, with_replacement=True, seed=0)
    notes = notes.with_row_index("copy").with_columns(patient_id=pl.col("copy") // 4)
    gold = pl.read_csv(SAMPLES / "labels.csv", infer_schema=False).join(notes.drop("text"), on="note_id")
    notes, gold = (each.drop("note_id").rename({"copy": "note_id"}) for each in (notes, gold))
    notes.write_ndjson(folder / "notes.jsonl")
    gold.write_csv(folder / "gold.csv")
    for seed, name in enumerate(("one", "other")):
        gold.sample(fraction=0.9, seed=seed).write_csv(folder / f"{name}.csv")


def spans(folder: Path, size: int, per_text: int) -> None:
    """Words to assess: one in each of many sentences, or many in each of a few whole notes."""
    own = texts() if per_text > 1 else [each for text in texts()[:400] for each in text.split(". ")]
    found = [(text, word.span()) for text in own for word in list(re.finditer(r"\b[a-z]{7,}\b", text))[-per_text:]]
    (folder / "spans.json").write_text(json.dumps([(text, *span) for text, span in found[:size]]))
