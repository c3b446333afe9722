"""OMOP's vocabulary: concepts, their hierarchy, and the source codes that map to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from chart2model.errors import DataError
from chart2model.records import cells
from chart2model.records.folder import Folder, Tables
from chart2model.records.systems import system_name, translated
from chart2model.tables.read import format_of
from chart2model.tables.write import write_in_parts

COLUMNS = {
    "concept": ("concept_id", "concept_name", "vocabulary_id", "concept_code"),
    "concept_ancestor": ("ancestor_concept_id", "descendant_concept_id"),
    "concept_relationship": ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"),
}
NOT_NUMBERS = ("vocabulary_id", "relationship_id", "domain_id", "concept_class_id")
# A valid row's reason is null, which some databases export as the word.
MAPS_TO = (pl.col("relationship_id") == "Maps to") & ~pl.col("invalid_reason").is_in(["D", "U"]).fill_null(False)


def vocabulary_parts(tables: Tables, name: str, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Athena's files are tab-separated whatever their names, and their quotation marks are part of the text."""
    paths = tables.files.get(name, []) if isinstance(tables, Folder) else []
    frames: Iterable[pl.DataFrame]
    if paths and all(map(_from_athena, paths)):
        frames = (frame for path in paths for frame in _athena_parts(path, columns))
    else:
        parts = tables.parts(name, columns)
        frames = (pl.DataFrame({c: cells.exact_text(t, c) for c in columns if t.has(c)}) for t in parts)
    for frame in frames:
        ids = [column for column in frame.columns if "_id" in column and column not in NOT_NUMBERS]
        yield frame.with_columns(pl.col(ids).cast(pl.Int64, strict=False))


def _from_athena(path: Path) -> bool:
    if format_of(path) not in (".csv", ".tsv", ".txt") or not path.stat().st_size:
        return False
    header = pl.scan_csv(path, separator="\n", quote_char=None, infer_schema=False, encoding="utf8-lossy", glob=False)
    first = header.collect_schema().names()[0]
    return "\t" in first and '"' not in first


def _athena_parts(path: Path, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    rows = pl.scan_csv(path, separator="\t", quote_char=None, infer_schema=False, encoding="utf8-lossy", glob=False)
    try:
        yield from rows.rename(str.lower).select(columns).collect_batches(chunk_size=500_000)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path.name} is damaged, or lacks one of: {', '.join(columns)}.") from error


def save_vocabulary(tables: Tables, folder: Path) -> list[str]:
    """Gives the names of the tables that it used."""
    used = []
    for name, columns in COLUMNS.items():
        # Athena puts CPT4 apart, and sites prefix the tables of their own concepts.
        own = [each for each in tables.names if each in (name, f"{name}_cpt4") or each.endswith(f"_{name}")]
        schema = {c: pl.Int64 if "_id" in c and c not in NOT_NUMBERS else pl.String for c in columns}
        empty = pl.DataFrame(schema=schema)
        parts = (part for each in own for part in vocabulary_parts(tables, each, columns))
        whole = (pl.concat([empty, part], how="diagonal") for part in parts)
        useful = (part.filter(MAPS_TO) if name == "concept_relationship" else part for part in whole)
        write_in_parts(chain([empty], useful), folder / f"{name}.parquet")
        used += own
    return used


@dataclass(frozen=True)
class Vocabulary:
    folder: Path

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / f"{name}.parquet", glob=False)

    @property
    def exists(self) -> bool:
        return (self.folder / "concept.parquet").exists()

    @property
    def has_hierarchy(self) -> bool:
        return self.exists and self._scan("concept_ancestor").head(1).collect().height > 0

    def concepts(self, ids: pl.Series) -> pl.DataFrame:
        """`concept_id`, `concept_name`, `system` and `concept_code`."""
        found = self._scan("concept").filter(pl.col("concept_id").is_in(ids.implode())).collect(engine="streaming")
        found = found.filter(pl.col("concept_id") != 0).unique("concept_id", maintain_order=True)
        return found.with_columns(system=translated(found["vocabulary_id"], system_name))

    def _linked(self, table: str, ids: pl.Series, start: str, end: str) -> pl.Series:
        rows = self._scan(table).filter(pl.col(start).is_in(ids.implode())).select(end)
        return pl.concat([ids, rows.collect(engine="streaming").to_series()]).unique()

    def descendants(self, ids: pl.Series) -> pl.Series:
        """With the concepts themselves."""
        return self._linked("concept_ancestor", ids, "ancestor_concept_id", "descendant_concept_id")

    def expand(self, concept_ids: Sequence[int], descendants: bool) -> list[str]:
        """These concepts as codes of their own systems too, so that sites without OMOP can match them.

        With `descendants`, a source concept first goes to the standard ones that it maps to.
        """
        ids = pl.Series(concept_ids, dtype=pl.Int64)
        if descendants:
            ids = self._linked("concept_relationship", ids, "concept_id_1", "concept_id_2")
            ids = self.descendants(ids)
        ids = ids.filter(ids != 0).sort()
        sources = self._linked("concept_relationship", ids, "concept_id_2", "concept_id_1")
        # Local concepts may be named with free text, which must not travel with a model.
        usable = (pl.col("concept_id") < 2_000_000_000) & pl.col("concept_code").str.contains(r"^[\w.-]+$")
        own = self.concepts(sources).filter(usable).select(pl.col("system") + ":" + pl.col("concept_code"))
        return [*(f"OMOP:{each}" for each in ids), *own.to_series().drop_nulls().unique().sort()]
