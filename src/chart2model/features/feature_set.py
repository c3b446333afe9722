"""The features of a cohort, as a table or as a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.errors import UserError
from chart2model.features.cohort import Step
from chart2model.features.cohort_table import KEYS
from chart2model.features.definitions import Definitions
from chart2model.features.sparse import SparseFeatures, written_out
from chart2model.records.store import Records
from chart2model.tables.files import write_files
from chart2model.tables.write import write_in_parts

MOST_DENSE_CELLS = 200_000_000
CELLS_AT_A_TIME = 10_000_000


@dataclass(frozen=True)
class FeatureSet:
    """A row for each cohort row: in the order of the cohort's table, or else by patient and date."""

    records: Records
    definitions: Definitions
    rows: pl.DataFrame  # `patient_id`, `index_date`, any outcome; `patient` is null for one who is not in the records
    columns: pl.DataFrame  # the named features
    sparse: SparseFeatures
    attrition: list[Step]
    remarks: list[str]
    units_confirmed: set[str]

    def __len__(self) -> int:
        return self.rows.height

    @property
    def names(self) -> list[str]:
        return [*self.columns.columns, *self.sparse.names]

    def to_frame(self, also: Sequence[str] = ()) -> pl.DataFrame:
        """`patient_id`, `index_date`, `also` from `rows`, and a column for each feature."""
        return pl.concat(self._frames(also))

    def write(self, path: str | Path, also: Sequence[str] = ()) -> None:
        """In the format of the extension, for its owner only. An `.npz` file keeps the frequent codes sparse."""
        path = Path(path)
        if path.suffix.lower() != ".npz":
            write_in_parts(self._frames(also), path)
            return
        arrays = {name: _array(self.rows[name]) for name in (*KEYS, *also)}
        arrays |= {f"features/{column.name}": _array(column) for column in self.columns}
        write_files({path: partial(self.sparse.write_npz, arrays=arrays)}, private=[path])

    def _frames(self, also: Sequence[str]) -> Iterator[pl.DataFrame]:
        named, names = pl.DataFrame([*self.rows.select(*KEYS, *also), *self.columns]), self.sparse.names
        if not names:
            yield named
            return
        if len(self) * len(names) > MOST_DENSE_CELLS:
            raise UserError(
                f"{len(self):,} rows of {len(names):,} frequent-code columns are too many for a table. "
                "Write a sparse .npz file, or raise min_patients."
            )
        matrix, step = self.sparse.matrix(), max(CELLS_AT_A_TIME // len(names), 1)
        valued = self.sparse.valued
        for start in range(0, len(self), step):
            dense = written_out(matrix[start : start + step], valued)
            dense[:, self.rows["patient"].slice(start, step).is_null().to_numpy()] = np.nan
            columns = (pl.Series(name, own, nan_to_null=True) for name, own in zip(names, dense, strict=True))
            typed = [column if own else column.cast(pl.Int32) for column, own in zip(columns, valued, strict=True)]
            yield named.slice(start, step).hstack(typed)

    def with_results_named(self) -> "FeatureSet":
        """Frequent codes' results become ordinary features, since to a model a sparse matrix has 0 for each gap."""
        places = np.flatnonzero(self.sparse.valued)
        if not len(places):
            return self
        if len(self) * len(places) > MOST_DENSE_CELLS:
            raise UserError(
                f"{len(self):,} rows of {len(places):,} columns of results are too many for a model. "
                "Raise min_patients, set most, or ask for fewer windows and summaries."
            )
        results = self.sparse.matrix()[:, places]
        common = self.sparse.enough_patients(results, places, self.rows["patient"].fill_null(0).to_numpy())
        names = [self.sparse.names[place] for place in places[common]]
        dense = written_out(results[:, common], np.ones(len(names), bool))
        columns = [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, dense, strict=True)]
        features = self.definitions.features | {name: self.sparse.feature(name) for name in names}
        return replace(
            self,
            definitions=self.definitions.changed(features=features),
            columns=pl.DataFrame([*self.columns, *columns]),
            sparse=replace(self.sparse, with_results=False),
        )


def _array(column: pl.Series) -> np.ndarray:
    return column.fill_null("").to_numpy().astype(str) if column.dtype == pl.String else column.to_numpy()
