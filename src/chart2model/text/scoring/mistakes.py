"""Lists each tag on which a system and the gold differ, with the text that it turns on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from chart2model.text.risk.tags import WHEN_SILENT, Reading
from chart2model.text.scoring.keys import Key, canonical
from chart2model.text.scoring.labels import Evidence
from chart2model.text.scoring.scores import Scores

SCHEMA = {
    **dict.fromkeys(("system", "note_id", "error", "factor", "indicator", "time"), pl.String),
    **dict.fromkeys(("start", "end"), pl.Int64),
    **dict.fromkeys(("evidence", "evidence_from", "context"), pl.String),
}
CONTEXT = 100  # characters on each side


def error_table(scores: Scores, readings: Iterable[Reading] = ()) -> pl.DataFrame:
    """`readings` add the text around each error, and the place that the rules weighed where no file marks one."""
    rows = {
        note_id: [
            row
            for name, system in scores.systems.items()
            for row in _errors(name, note_id, wanted, system.tags.notes[note_id])
        ]
        for note_id, wanted in scores.gold.notes.items()
    }
    for reading in readings:
        for row in rows.get(reading.note.note_id, ()):
            _add_text(row, reading)
    return pl.DataFrame([row for each in rows.values() for row in each], SCHEMA)


def _errors(
    system: str, note_id: str, wanted: Mapping[Key, Evidence | None], given: Mapping[Key, Evidence | None]
) -> Iterator[dict[str, Any]]:
    marked = [(key, side, each) for side, tags in (("gold", wanted), ("system", given)) for key, each in tags.items()]
    for key in sorted(wanted.keys() ^ given.keys(), key=str):
        error = "false_negative" if key in wanted else "false_positive"
        row = dict(zip(SCHEMA, (system, note_id, error, *key), strict=False))
        # The tag's own evidence, or else that of the same fact at another time.
        related = [(other != key, side, each) for other, side, each in marked if each and _same_fact(key, other)]
        if related:
            _, side, (start, end, text) = min(related, key=lambda found: found[0])
            yield row | {"start": start, "end": end, "evidence": text, "evidence_from": side}
        else:
            yield row


def _add_text(row: dict[str, Any], reading: Reading) -> None:
    text, key = reading.note.text, (row["factor"], row["indicator"], None)
    if "evidence_from" not in row:
        for each in reading.candidates:
            if _same_fact(key, canonical(each.factor, each.indicator, None)):
                row |= {"start": each.start, "end": each.end, "evidence_from": f"rules: {each.rule}"}
                break
    start, end = row.get("start"), row.get("end")
    if start is not None and end is not None:
        row["evidence"] = row.get("evidence") or text[start:end]
        row["context"] = " ".join(text[max(start - CONTEXT, 0) : end + CONTEXT].split())


def _same_fact(key: Key, other: Key) -> bool:
    return key[0] == other[0] and (key[0] in WHEN_SILENT or key[1] == other[1])
