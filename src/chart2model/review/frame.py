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
    kept = read_charts(store)
    store.rows("PRAGMA defer_foreign_keys = ON")
    store.rows("DELETE FROM candidates")
    store.rows("DELETE FROM strata")
    gone = kept.join(rows, on=KEYS, how="anti").select(*KEYS, stratum=pl.lit(rows["stratum"][0]), present=False)
    # New numbers lie above the old, so that no two charts share one on the way.
    first = 1 + max(kept["candidate"], default=0)
    added = _add(store, pl.concat([rows.with_columns(present=True), gone], how="diagonal"), False, random, first)
    store.many("UPDATE charts SET candidate = ? WHERE id = ?", added.join(kept, on=KEYS).select("id", "chart").rows())


def add_stratum(store: Store, rows: pl.DataFrame, name: str, outside: bool, random: np.random.Generator) -> None:
    if rows.is_empty():
        return
    earlier = store.value("SELECT count(*) FROM strata WHERE name LIKE ?", f"{name}%")
    named = rows.select(*KEYS, flagged=None, stratum=pl.lit(f"{name} {earlier + 1}" if earlier else name), position=0.0)
    _add(store, named.with_columns(present=True), outside, random, 1 + store.value("SELECT max(id) FROM candidates"))


def _add(store: Store, rows: pl.DataFrame, outside: bool, random: np.random.Generator, first: int) -> pl.DataFrame:
    strata = rows.group_by("stratum").agg(pl.col("position").mean()).sort("stratum")
    sql = "INSERT INTO strata (name, position, outside) VALUES (?, ?, ?)"
    store.many(sql, ((*row, outside) for row in strata.rows()))
    numbers = {row["name"]: row["id"] for row in store.rows("SELECT name, id FROM strata")}
    shuffled = rows.sort(KEYS)[random.permutation(rows.height)].with_row_index("id", first)
    listed = shuffled.select("id", *KEYS, pl.col("stratum").replace_strict(numbers), "flagged", "present")
    store.many("INSERT INTO candidates VALUES (?, ?, ?, ?, ?, ?)", listed.iter_rows())
    return listed


def _read(store: Store, source: str, numbers: Sequence[str], texts: Sequence[str]) -> pl.DataFrame:
    """A column at a time, as JSON, which is several times as quick as a Python object for each cell."""
    types = dict.fromkeys(numbers, pl.Int64) | dict.fromkeys(texts, pl.String)
    [arrays] = store.rows(f"SELECT {', '.join(f'json_group_array({name})' for name in types)} FROM ({source})")
    return pl.DataFrame(
        pl.Series(name, [array]).str.json_decode(pl.List(kind))[0].alias(name)
        for (name, kind), array in zip(types.items(), arrays, strict=True)
    )


def read_charts(store: Store) -> pl.DataFrame:
    source = "SELECT charts.id AS chart, * FROM charts JOIN candidates ON candidates.id = candidate"
    return _read(store, source, ("chart", "candidate", "wave"), (*KEYS, "purpose")).sort("chart")


def read_candidates(store: Store) -> pl.DataFrame:
    """In their random order, each with its chart if it has one. Dates are text."""
    rows = _read(
        store, "SELECT id AS candidate, * FROM candidates", ("candidate", "stratum", "flagged", "present"), KEYS
    )
    source = "SELECT id AS stratum, name AS stratum_name, outside FROM strata"
    rows = rows.join(_read(store, source, ("stratum", "outside"), ("stratum_name",)), on="stratum")
    rows = rows.join(read_charts(store).drop(KEYS), on="candidate", how="left").sort("candidate")
    return rows.with_columns(pl.col("flagged", "present", "outside").cast(pl.Boolean))


def text_keys(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col(KEYS).cast(pl.String))


def within(known: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    """The candidates, `present` if they are still in the cohort or, for those outside it, still outside.

    What is left of a stratum's sample is still a random sample of what is left of the stratum.
    """
    known = known.with_columns(now=among(known, cohort))
    undrawn = known.filter(pl.col("chart").is_null(), ~pl.col("outside"))
    if undrawn.height and not undrawn["now"].any():
        return known.drop("now")  # the cohort has been cut down to the sample, which says nothing of who has left
    joined = pl.col("patient_id").is_in(cohort["patient_id"].implode()) if known["outside"].any() else pl.lit(False)
    return known.with_columns(present=pl.when("outside").then(~joined).otherwise("now")).drop("now")


def among(rows: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    marked = others.select(KEYS).unique().with_columns(found=True)
    return rows.select(KEYS).join(marked, on=KEYS, how="left", maintain_order="left")["found"].is_not_null()


def newcomers(known: pl.DataFrame, cohort: pl.DataFrame) -> pl.DataFrame:
    return cohort.join(known.filter(~pl.col("outside")), on=KEYS, how="anti")


def follow_cohort(store: Store, cohort: pl.DataFrame) -> pl.DataFrame:
    """Stores who is present. Gives the cohort's rows that were never candidates."""
    with store.writing():
        known = read_candidates(store)
        changed = within(known, cohort).filter(pl.col("present") != known["present"])
        store.many("UPDATE candidates SET present = ? WHERE id = ?", changed.select("present", "candidate").rows())
    return newcomers(known, cohort)
