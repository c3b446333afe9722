"""One pass over the records, for what lies around each candidate's index date."""

from dataclasses import dataclass

import polars as pl

from chart2model.features.feature_set import FeatureSet
from chart2model.metrics.disclosure import FEWEST
from chart2model.records.catalogue import Catalogue
from chart2model.records.systems import SPELLINGS

NEAR = 14  # days either side of the index date
ENRICHED, MOST_CODES = 10, 15
DIAGNOSES = ["ICD10", "ICD9", "ICD11", "SNOMED", "READ", "CTV3"]


@dataclass(frozen=True)
class Survey:
    candidates: pl.DataFrame  # `site`, `year`, and their numbers of `notes`, `labs`, `events` and `local` events nearby
    features: pl.DataFrame  # in the same order
    systems: pl.DataFrame  # `year`, `system` and `events`, of diagnoses in all the records
    missed_codes: pl.DataFrame


def survey(built: FeatureSet, catalogue: Catalogue, entry: pl.Series) -> Survey:
    """`entry` holds the kinds of event that the entry rule takes."""
    known = built.rows["patient"].is_not_null()
    rows = built.rows.filter(known).select("patient", "index_date", "site").with_row_index("row")
    standard = catalogue.codings.filter(pl.col("system").is_in(list(SPELLINGS)))["kind"].implode()
    kinds = built.records.catalogue.preferred_codings().select("kind", "system", "code", "key")
    is_lab = pl.col("value").is_not_null() | (pl.col("system") == "LOINC")
    nearby, systems, codes, other_days = [], [], [], 0
    for number, shard in enumerate(built.records):
        own = rows.filter(pl.col("patient") // built.records.shard_size == number)
        events = shard.events.select("patient", "date", "kind", "value").join(kinds, on="kind")
        around = _near(events, own).group_by("row")
        counts = around.agg(labs=is_lab.sum(), events=pl.len(), local=(~pl.col("kind").is_in(standard)).sum())
        notes = _near(shard.notes.select("patient", "date"), own).group_by("row").len("notes")
        nearby.append(counts.join(notes, on="row", how="full", coalesce=True))
        diagnoses = events.filter(pl.col("system").is_in(DIAGNOSES))
        systems.append(diagnoses.group_by("system", year=pl.col("date").dt.year()).len("events"))
        others = events.join(own, on="patient", how="anti")
        other_days += others.select("patient", "date").n_unique()
        on_the_day = events.join(own, left_on=["patient", "date"], right_on=["patient", "index_date"])
        codes += [
            on_the_day.group_by("system", "key").agg(candidates=pl.col("row").n_unique()),
            others.group_by("system", "key").agg(
                days=pl.struct("patient", "date").n_unique(), other_patients=pl.col("patient").n_unique()
            ),
        ]
    candidates = rows.join(pl.concat(nearby), on="row", how="left", maintain_order="left").select(
        pl.col("site").fill_null("unknown"),
        pl.col("index_date").dt.year().alias("year"),
        pl.col("notes", "labs", "events", "local").fill_null(0),
    )
    tallies = pl.concat(codes, how="diagonal").group_by("system", "key").sum()
    return Survey(
        candidates,
        built.columns.filter(known) if built.columns.width else built.columns,
        pl.concat(systems).drop_nulls().group_by("year", "system").sum().sort("year", "system"),
        _missed_codes(tallies, kinds, entry, rows.height, other_days),
    )


def _near(frame: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    apart = (pl.col("date") - pl.col("index_date")).dt.total_days().abs()
    return frame.join(rows.select("row", "patient", "index_date"), on="patient").filter(apart <= NEAR)


def _missed_codes(
    tallies: pl.DataFrame, kinds: pl.DataFrame, entry: pl.Series, rows: int, other_days: int
) -> pl.DataFrame:
    """Codes of patients outside the cohort that go with the entry rule's, or that lie next to them in ICD.

    The first is Sentinel's high-sensitivity filter: a code's rate on index dates, over its rate on others' days.
    """
    family = pl.when(pl.col("system").str.starts_with("ICD")).then(pl.col("system") + pl.col("key").str.head(3))
    taken = kinds.filter(pl.col("kind").is_in(entry.implode()))
    named = kinds.filter(pl.col("system").is_in(list(SPELLINGS)), pl.col("system") != "VISIT")  # local ones may be text
    named = named.group_by("system", "key").agg(pl.col("code").min()).join(taken, on=["system", "key"], how="anti")
    ratio = pl.when(pl.col("candidates") >= FEWEST).then(
        pl.col("candidates") / rows / (pl.col("days") / max(other_days, 1))
    )
    found = tallies.join(named, on=["system", "key"]).with_columns(
        ratio=ratio.round_sig_figs(2),
        same_category=family.is_in(taken.select(family).to_series().implode()).fill_null(False),
    )
    found = found.filter(pl.col("other_patients") >= FEWEST, pl.col("same_category") | (pl.col("ratio") >= ENRICHED))
    found = found.sort("same_category", "ratio", "code", descending=[True, True, False], nulls_last=True)
    return found.select("system", "code", "same_category", "ratio", "other_patients").head(MOST_CODES)
