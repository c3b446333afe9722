"""The events and the findings in notes that each selection picks from a shard."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from chart2model.cores import cached_property
from chart2model.features.episodes import spans
from chart2model.features.job import Job
from chart2model.features.note_findings import findings
from chart2model.features.pairing import paired
from chart2model.features.selections import FOREVER, Selection, Windowed
from chart2model.features.summaries import Array, passes, possible_range
from chart2model.features.values import DIGITS, converted
from chart2model.records.frames import EVENTS, Shard, completed

EVIDENCE = EVENTS | {"note": pl.UInt32, "member": pl.UInt32}


@dataclass(frozen=True)
class Evidence:
    job: Job
    shard: Shard
    selections: Mapping[str, Selection]
    rows: pl.DataFrame | None = None  # if given, only what can bear on these rows is read
    batches: Mapping[str, list[str]] = field(default_factory=dict)  # selections that are read with their first

    def of(self, where: str) -> pl.DataFrame:
        """With values in the selection's unit, or over their upper limits. `member` is the position in its batch."""
        selection = self.selections[where]
        parts = [self._events[where]] if where in self._events else []
        parts += [
            self._findings[own].with_columns(member=pl.lit(member, pl.UInt32))
            for member, own in enumerate(self.batches.get(where, [where]))
            if own in self._findings
        ]
        found = completed(pl.concat(parts, how="diagonal"), EVIDENCE) if parts else pl.DataFrame(schema=EVIDENCE)
        if selection.settings:
            found = self.shard.with_settings(found).filter(pl.col("setting").is_in(selection.settings))
        if not selection.uses_values:
            return found
        value = converted(pl.col("value")) if "slope" in found.columns else pl.col("value")
        if selection.per == "upper_limit":
            own = pl.col("value") / pl.when(pl.col("upper_limit") > 0).then("upper_limit")
            value = pl.coalesce(own, value / selection.upper_limit if selection.upper_limit else None).round_sig_figs(
                DIGITS
            )
        return found.with_columns(value=value).drop_nulls("value")

    def certain(self, where: str) -> pl.DataFrame:
        """Only what surely passes the selection's threshold."""
        found, selection = self.of(where), self.selections[where]
        return found.filter(passes(selection, *ranges(found)) == 1) if selection.has_threshold else found

    @cached_property
    def _events(self) -> dict[str, pl.DataFrame]:
        batches = self.batches or {where: [where] for where in self.selections}
        coded = [
            (number, member, self.job.matches[where])
            for number, batch in enumerate(batches.values())
            for member, where in enumerate(batch)
            if where in self.job.matches
        ]
        if not coded:
            return {}
        places = np.repeat([each[:2] for each in coded], [kinds.height for *_, kinds in coded], axis=0).astype(
            np.uint32
        )
        members = pl.concat([kinds for *_, kinds in coded], rechunk=True).with_columns(
            batch=places[:, 0], member=places[:, 1]
        )
        events = self.shard.events.filter(pl.col("kind").is_in(members["kind"].implode()))
        if self.rows is not None:
            events = events.filter(pl.col("patient").is_in(self.rows["patient"].implode()))
        by_batch = events.join(members, on="kind").partition_by("batch", as_dict=True, include_key=False)
        return {first: by_batch[number,] for number, first in enumerate(batches) if (number,) in by_batch}

    @cached_property
    def _findings(self) -> dict[str, pl.DataFrame]:
        wanted = {where: each for where, each in self.selections.items() if each.uses_notes}
        job = self.job
        return findings(self._notes(list(wanted.values())), wanted, job.lexicon, job.date_order) if wanted else {}

    def _notes(self, wanted: list[Selection]) -> pl.DataFrame:
        """Reading notes is the slow part, so those outside every window are passed over."""
        notes = self.shard.notes
        if self.rows is None:
            return notes
        purpose = self.job.definitions.purpose
        windows = [
            each.days(purpose)
            for each in wanted
            if isinstance(each, Windowed) and each.anchor == "index" and not each.measurement
        ]
        if len(windows) < len(wanted):
            windows = [(-FOREVER, FOREVER)]
        index, (starts, ends) = pl.col("index_date").to_physical(), zip(*windows, strict=True)
        reach = self.rows.select("patient", start=index + min(starts), end=index + max(ends))
        bounds = spans(reach, "patient").rename({"start": "first", "end": "last"})
        return notes[pl.concat(paired(notes.select("patient", "date").with_row_index(), bounds))["index"].sort()]


def ranges(found: pl.DataFrame) -> tuple[Array, Array]:
    return possible_range(found["value"].to_numpy(), found["comparator"].fill_null(0).to_numpy())
