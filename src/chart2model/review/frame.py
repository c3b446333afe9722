"""The candidates and their strata. The first wave fixes both, since every weight rests on them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.review.allocation import FEWEST_CHARTS, MOST_BANDS, normal_scores, score_bands
from chart2model.review.store import Store

KEYS = ["patient_id", "index_date"]
MOST_STRATA = 200


def stratified(
    rows: pl.DataFrame, groups: Sequence[pl.Series], prevalence: float, total: int, first_wave: int
) -> pl.DataFrame:
    """Adds `stratum` and `position` to rows that may have a `score`, and have `flagged`."""
    parts = [f"{group.name} " + group.cast(pl.String).fill_null("unknown") for group in groups]
    kinds = pl.DataFrame(part.alias(str(n)) for n, part in enumerate(parts)).n_unique() if parts else 1
    if kinds > MOST_STRATA:
        raise StudyError(f"review.strata makes {kinds:,} strata. Name categories that make {MOST_STRATA} at most.")
    position: Floats = np.zeros(rows.height)
    if "score" in rows.columns:
        rank = rows["score"].rank("dense").fill_null(0).to_numpy().astype(float)
        flagged = rows["flagged"].fill_null(False).to_numpy()
        position = normal_scores(rank + flagged * (rank.max() + 1))
        most = min(MOST_BANDS, first_wave // (2 * FEWEST_CHARTS * kinds))
        band = score_bands(position, prevalence, total // kinds, most)
        if band.any() or flagged.any():
            parts.append("score " + pl.Series(2 * band + flagged).rank("dense").cast(pl.String))
    name = pl.concat_str(parts, separator=", ") if parts else pl.lit("all")
    return rows.select(*KEYS, "flagged", stratum=name, position=pl.Series(position))


def replace_candidates(store: Store, rows: pl.DataFrame, random: np.random.Generator) -> None:
    """Before the first wave. Charts for practice and design stay, in their new strata."""
    kept = read_candidates(store).filter(pl.col("chart").is_not_null())
    store.rows("PRAGMA defer_foreign_keys = ON")
    store.rows("DELETE FROM candidates")
    store.rows("DELETE FROM strata")
    gone = kept.join(rows, on=KEYS, how="anti").select(*KEYS, stratum=pl.lit(rows["stratum"][0]))
    # New numbers lie above the old, so that no two charts share one on the way.
    _add(store, pl.concat([rows, gone], how="diagonal"), False, random, 1 + max(kept["candidate"], default=0))
    moved = read_candidates(store).drop("chart").join(kept.select(*KEYS, "chart"), on=KEYS)
    store.many("UPDATE charts SET candidate = ? WHERE id = ?", moved.select("candidate", "chart").rows())
    follow_cohort(store, rows)


def add_stratum(store: Store, rows: pl.DataFrame, name: str, outside: bool, random: np.random.Generator) -> None:
    if rows.is_empty():
        return
    earlier = store.value("SELECT count(*) FROM strata WHERE name LIKE ?", f"{name}%")
    named = rows.select(*KEYS, flagged=None, stratum=pl.lit(f"{name} {earlier + 1}" if earlier else name), position=0.0)
    _add(store, named, outside, random, 1 + store.value("SELECT max(id) FROM candidates"))


def _add(store: Store, rows: pl.DataFrame, outside: bool, random: np.random.Generator, first: int) -> None:
    strata = rows.group_by("stratum").agg(pl.col("position").mean()).sort("stratum")
    sql = "INSERT INTO strata (name, position, outside) VALUES (?, ?, ?)"
    store.many(sql, ((*row, outside) for row in strata.rows()))
    numbers = {row["name"]: row["id"] for row in store.rows("SELECT name, id FROM strata")}
    shuffled = rows.sort(KEYS)[random.permutation(rows.height)].with_row_index(offset=first)
    listed = shuffled.select("index", *KEYS, pl.col("stratum").replace_strict(numbers), "flagged")
    store.many("INSERT INTO candidates VALUES (?, ?, ?, ?, ?, 1)", listed.iter_rows())


def read_candidates(store: Store) -> pl.DataFrame:
    """In their random order, each with its chart if it has one. Dates are text."""
    schema = dict.fromkeys(("candidate", "stratum", "flagged", "present", "outside", "chart", "wave"), pl.Int64)
    rows = store.rows(
        """SELECT c.id, c.stratum, flagged, present, outside, charts.id, wave, patient_id, index_date, purpose, name
        FROM candidates c JOIN strata ON strata.id = c.stratum LEFT JOIN charts ON candidate = c.id ORDER BY c.id"""
    )
    texts = dict.fromkeys((*KEYS, "purpose", "stratum_name"), pl.String)
    frame = pl.DataFrame(list(map(tuple, rows)), {**schema, **texts}, orient="row")
    return frame.with_columns(pl.col("flagged", "present", "outside").cast(pl.Boolean))


def text_keys(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col(KEYS).cast(pl.String))


def within(known: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    """The candidates, `present` if they are still in the cohort or, for those outside it, still outside.

    What is left of a stratum's sample is still a random sample of what is left of the stratum.
    """
    now = pl.struct(KEYS).is_in(cohort.select(pl.struct(KEYS)).to_series().implode())
    undrawn = known.filter(pl.col("chart").is_null(), ~pl.col("outside"))
    if undrawn.height and undrawn.filter(now).is_empty():
        return known  # the cohort has been cut down to the sample, which says nothing of who has left
    joined = pl.col("patient_id").is_in(cohort["patient_id"].implode())
    return known.with_columns(present=pl.when("outside").then(~joined).otherwise(now))


def newcomers(known: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    return cohort.join(known.filter(~pl.col("outside")), on=KEYS, how="anti")


def follow_cohort(store: Store, cohort: pl.DataFrame) -> pl.DataFrame:
    """Stores who is present. Gives the cohort's rows that were never candidates."""
    known = read_candidates(store)
    changed = within(known, cohort).filter(pl.col("present") != known["present"])
    if changed.height:
        store.many("UPDATE candidates SET present = ? WHERE id = ?", changed.select("present", "candidate").rows())
    return newcomers(known, cohort)
