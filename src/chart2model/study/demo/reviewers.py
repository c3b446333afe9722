"""Simulated reviewers. They fill in the same spreadsheet as people would, from the simulator's truth."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.study.review import export_review, import_review

SLIPS = 0.02  # the share of their answers that are wrong


def review_waiting_charts(study: Path, truth: Path, random: np.random.Generator, leave: int = 0) -> None:
    """Answers every review that nobody has taken, but for `leave` of the second reviews."""
    with tempfile.TemporaryDirectory() as folder:
        [sheet] = export_review(study, Path(folder) / "charts.csv")
        blank, known = (pl.read_csv(path, infer_schema=False) for path in (sheet, truth))
        second, slips = pl.col("record_id").str.ends_with("B"), pl.Series(random.random(blank.height) < SLIPS)
        answered = blank.join(known, on=["patient_id", "index_date"], how="left", maintain_order="left").with_columns(
            is_case=(pl.col("anaphylaxis") == "1") ^ slips,
            reviewer=pl.when(second).then(pl.lit("simulated-2")).otherwise(pl.lit("simulated-1")),
        )
        answered.filter(~second | (second.cum_sum() > leave)).write_csv(sheet)
        import_review(study, sheet)
