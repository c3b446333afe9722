"""The sparse matrix of frequent codes. It stays on disk, in each shard's results, until it is asked for."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.lib import format as npy

from chart2model.cores import cached_property
from chart2model.features.definitions import Feature
from chart2model.features.frequent import CodeSet
from chart2model.features.shard_work import ENTRY_TYPES
from chart2model.features.summaries import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class SparseFeatures:
    code_sets: Mapping[str, CodeSet]
    folders: Sequence[Path]
    places: Sequence[Array]  # for each shard's rows, their positions in the table
    height: int
    with_results: bool = True

    @cached_property
    def _columns(self) -> list[pl.DataFrame]:
        return [
            codes.columns(name, np.sum([np.load(f / f"{n}-patients.npy") for f in self.folders], 0), self.with_results)
            for n, (name, codes) in enumerate(self.code_sets.items())
        ]

    @cached_property
    def names(self) -> list[str]:
        return [name for columns in self._columns for name in columns["name"].to_list()]

    @cached_property
    def valued(self) -> Array:
        """Whether each column sums up results, so that where nothing is stored it is missing, and not 0."""
        return np.concatenate([np.zeros(0, bool), *(columns["of_values"].to_numpy() for columns in self._columns)])

    def enough_patients(self, columns: "csr_array", places: Array, patient: Array) -> Array:
        """Which of these columns `min_patients` have. A code may be frequent, and its results in one window rare."""
        least = [codes.definition.min_patients for codes in self.code_sets.values()]
        stored = columns.tocoo()
        pairs = pl.Series(patient.astype(np.int64)[stored.row] * len(places) + stored.col).unique().to_numpy()
        patients = np.bincount(pairs % len(places), minlength=len(places))
        return patients >= np.repeat(least, list(map(len, self._columns)))[places]

    @cached_property
    def _origins(self) -> dict[str, tuple[CodeSet, int]]:
        sets = zip(self.code_sets.values(), self._columns, strict=True)
        return {name: (codes, number) for codes, own in sets for name, number in own.select("name", "number").rows()}

    def feature(self, name: str) -> Feature:
        codes, number = self._origins[name]
        return codes.feature(number)

    @cached_property
    def _renumberings(self) -> list[Array]:
        """For each code set, from the numbers that shards give columns to their positions, or -1."""
        renumberings, done = [], 0
        for codes, columns in zip(self.code_sets.values(), self._columns, strict=True):
            renumberings.append(np.full(codes.codes.height * len(codes.blocks), -1, np.int32))
            renumberings[-1][columns["number"].to_numpy()] = np.arange(done, done := done + len(columns))
        return renumberings

    def _pieces(self, part: str) -> Iterator[Array]:
        """The rows, the columns or the values of the entries, a shard at a time."""
        for n, (codes, renumbering) in enumerate(zip(self.code_sets.values(), self._renumberings, strict=True)):
            every_code = (renumbering.reshape(-1, len(codes.blocks)).max(axis=1, initial=-1) >= 0).all()
            none_dropped = every_code and self.with_results
            for folder, places in zip(self.folders, self.places, strict=True):
                array = np.fromfile(folder / f"{n}-{part}", ENTRY_TYPES[part])
                if not none_dropped:
                    array = array[renumbering.take(np.fromfile(folder / f"{n}-col", ENTRY_TYPES["col"])) >= 0]
                yield array if part == "data" else (places if part == "row" else renumbering).take(array)

    def matrix(self) -> "csr_array":
        """A value of 0 is stored. Where nothing is stored there was no such event, or no result."""
        from scipy.sparse import coo_array

        row, column, data = (
            np.concatenate([np.zeros(0, kind), *self._pieces(part)]) for part, kind in ENTRY_TYPES.items()
        )
        return coo_array((data, (row, column)), shape=(self.height, len(self.names))).tocsr()

    def write_npz(self, file: IO[bytes], arrays: Mapping[str, Any]) -> None:
        """As `scipy.sparse.save_npz` would, in constant memory, and with more `arrays`."""
        whole = {
            "format": b"coo",
            "shape": (self.height, len(self.names)),
            "_is_array": True,
            "names": np.array(self.names, str),
            "valued": self.valued,
        }
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in (whole | dict(arrays)).items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, np.asarray(array), allow_pickle=False)
            size = sum(map(len, self._pieces("col")))
            for part, kind in ENTRY_TYPES.items():
                with archive.open(f"{part}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(
                        member, {"descr": np.dtype(kind).str, "fortran_order": False, "shape": (size,)}
                    )
                    for piece in self._pieces(part):
                        member.write(piece.data)


def written_out(matrix: "csr_array", valued: Array) -> Array:
    """A row for each of its columns, with NaN where a `valued` one has nothing stored."""
    stored = matrix.tocoo()
    dense = np.repeat(np.where(valued, np.nan, 0)[:, None], stored.shape[0], axis=1)
    dense[stored.col, stored.row] = stored.data
    return dense
