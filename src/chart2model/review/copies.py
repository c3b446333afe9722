"""A copy of each sampled chart is kept in the store. It opens at once, and an answer names the copy that was read."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from chart2model.features.selections import Selection
from chart2model.features.standard import age
from chart2model.features.tailoring import Tailoring
from chart2model.records.cache import digest
from chart2model.records.frames import Shard
from chart2model.records.store import Records
from chart2model.text.engine.scope import FLAGS
from chart2model.text.lexicon import load_lexicon
from chart2model.text.mentions import MentionFinder
from chart2model.text.note import Note
from chart2model.text.terms import read_terms

DRUG_SYSTEMS = ["RXNORM", "NDC", "ATC", "CVX"]
CHARTS_AT_A_TIME = 100
SIGNS = {-2: "<", -1: "≤", 1: "≥", 2: ">"}
AIDS = {"name", "topic", "lane", "marks"}  # they only help a reviewer to read, so they are no part of the version
DAY = (pl.col("date") - pl.col("index_date")).dt.total_days()


class Parts(NamedTuple):
    """By chart. Events stay in frames until their turn, since one patient can have a million."""

    people: dict[int, list[dict[str, Any]]]
    notes: dict[int, list[dict[str, Any]]]
    events: dict[Any, pl.DataFrame]


@dataclass(frozen=True)
class Copier:
    records: Records
    tailoring: Tailoring
    window: tuple[int, int]
    terms: Sequence[str]
    coded: Mapping[str, Selection]  # the study's code lists, by what the reviewer should call them

    @cached_property
    def _finder(self) -> MentionFinder | None:
        return MentionFinder(read_terms(self.terms), load_lexicon(self.tailoring.lexicon)) if self.terms else None

    @cached_property
    def _kinds(self) -> pl.DataFrame:
        catalogue = self.tailoring.catalogue(self.records.catalogue)
        named = [
            catalogue.kinds_of(each.codes, each.except_codes).select("kind", topic=pl.lit(name))
            for name, each in self.coded.items()
        ]
        topics = pl.concat([pl.DataFrame(schema={"kind": pl.UInt32, "topic": pl.String}), *named])
        kinds = self.records.catalogue.preferred_codings().select("kind", "system", "code")
        kinds = kinds.join(catalogue.kinds.select("kind", "unit", "result"), on="kind")
        kinds = kinds.join(topics.unique("kind", keep="first"), on="kind", how="left")
        return kinds.join(self._concept_names(), on="kind", how="left")

    def _concept_names(self) -> pl.DataFrame:
        if not self.records.vocabulary.exists:
            return pl.DataFrame(schema={"kind": pl.UInt32, "name": pl.String})
        codings = self.records.catalogue.codings.filter(system="OMOP")
        ids = codings.select("kind", concept_id=pl.col("code").cast(pl.Int64, strict=False))
        concepts = self.records.vocabulary.concepts(ids["concept_id"])
        named = ids.join(concepts.with_columns(pl.col("concept_id").cast(pl.Int64)), on="concept_id")
        return named.group_by("kind").agg(name=pl.col("concept_name").min())

    def copies(self, charts: pl.DataFrame, suggestions: Mapping[int, Any]) -> Iterator[list[tuple[int, str, bytes]]]:
        """Each `chart`, its version and its document, some at a time. `patient` is null if the records lack them."""
        for (number,), own in charts.group_by(pl.col("patient") // self.records.shard_size):
            shard = None if number is None else self.records.shard(int(number))
            for some in own.iter_slices(CHARTS_AT_A_TIME):
                parts = Parts({}, {}, {}) if shard is None else self._read(shard, some)
                yield [self._copy(row, parts, suggestions.get(row["chart"], {})) for row in some.iter_rows(named=True)]

    def _read(self, shard: Shard, charts: pl.DataFrame) -> Parts:
        def near(frame: pl.DataFrame) -> pl.DataFrame:
            joined = frame.join(charts.select("chart", "patient", "index_date"), on="patient")
            return joined.with_columns(day=DAY).filter(pl.col("day").is_between(*self.window) | pl.col("day").is_null())

        system, value = pl.col("system"), pl.col("value")
        lane = pl.when(system == "VISIT").then(pl.lit("Visits")).when(system.is_in(DRUG_SYSTEMS)).then(pl.lit("Drugs"))
        measured = value.is_not_null() | pl.col("result").is_not_null() | (system == "LOINC")
        events = near(shard.events).join(self._kinds, on="kind", how="left")
        events = events.select(
            "chart",
            pl.col("date").cast(pl.String),
            "second",
            code=pl.concat_str("system", "code", separator=" "),
            sign=pl.col("comparator").replace_strict(SIGNS, default=None, return_dtype=pl.String),
            value=pl.when(value.is_finite()).then(value),
            unit="unit",
            limit="upper_limit",
            result="result",
            until=pl.col("end_date").cast(pl.String),
            day="day",
            lane=lane.when(measured).then(pl.lit("Labs")).otherwise(pl.lit("Codes")),
            name="name",
            topic="topic",
        )
        notes = near(shard.notes).select(
            "chart", pl.col("date").cast(pl.String), "note_id", "note_type", pl.col("text").fill_null(""), "day"
        )
        people = charts.join(shard.patients, on="patient").select("chart", "sex", age=age())
        parts = Parts(
            _by_chart(people),
            _by_chart(notes.sort("date", "note_id", "text")),
            events.sort(pl.all()).partition_by("chart", as_dict=True, include_key=False),
        )
        self._mark([note for own in parts.notes.values() for note in own])
        return parts

    def _mark(self, notes: Sequence[dict[str, Any]]) -> None:
        for note in notes:
            note["marks"] = []
        if self._finder and notes:
            found = self._finder.find([Note("", note["text"], note_type=note["note_type"]) for note in notes])
            for place, start, end, *flags in found.select("row", "start", "end", *FLAGS).rows():
                notes[place]["marks"].append([start, end, list(compress(FLAGS, flags))])

    def _copy(self, row: dict[str, Any], parts: Parts, suggestions: Any) -> tuple[int, str, bytes]:
        chart = row["chart"]
        notes, events = parts.notes.get(chart, []), parts.events[chart,].to_dicts() if (chart,) in parts.events else []
        recorded = [[value for key, value in each.items() if key not in AIDS] for each in notes + events]
        document = {
            "patient_id": row["patient_id"],
            "index_date": str(row["index_date"]),
            **next(iter(parts.people.get(chart, [])), {}),
            "notes": notes,
            "events": [{key: value for key, value in each.items() if value is not None} for each in events],
            "suggestions": suggestions,
        }
        return chart, digest(recorded), json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def _by_chart(frame: pl.DataFrame) -> dict[int, list[dict[str, Any]]]:
    found = defaultdict(list)
    for row in frame.iter_rows(named=True):
        found[row.pop("chart")].append(row)
    return found
