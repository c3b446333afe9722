"""From a source of notes to their risk factors."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from chart2model.errors import UserError
from chart2model.tables.files import refuse_to_overwrite, write_files
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.tables.write import check_format, write_in_parts
from chart2model.text.lexicon import load_lexicon
from chart2model.text.processes import Engine, on_spark, over_batches
from chart2model.text.risk.batch import Job, Result, Tagging, as_rows, as_xml
from chart2model.text.risk.tagger import load_tagger
from chart2model.text.risk.tags import Reading, tags_by_rule

COLUMNS = {
    **dict.fromkeys(("note_id", "factor", "indicator", "time"), pl.String),
    **dict.fromkeys(("start", "end"), pl.Int64),
    **dict.fromkeys(("evidence", "sentence", "rule"), pl.String),
    "score": pl.Float64,
}


def readings(
    notes: Data, *, lexicon: str | Path | None = None, workers: int | None = None, settings: ReadSettings | None = None
) -> Iterator[Reading]:
    """Every candidate of each note, with the rules' verdict on it."""
    return chain.from_iterable(_batches(notes, list, lexicon, workers, settings))


def risk_factors(
    notes: Data,
    *,
    model: str | Path | None = None,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
    engine: Engine = "local",
) -> pl.DataFrame:
    """Each note's tags, as in the 2014 i2b2/UTHealth task, with their evidence. `model` is a file from `train`.

    >>> notes = pl.DataFrame({"note_id": ["1"], "text": ["Never smoked. Plan: start metformin."]})
    >>> risk_factors(notes).select("indicator", "time").rows()
    [('metformin', 'after'), ('never', None), ('not present', None)]
    """
    return pl.concat(
        map(_frame, _batches(notes, partial(as_rows, _tagging(model)), lexicon, workers, settings, engine))
    )


def write_risk_factors(
    notes: Data,
    out: str | Path,
    *,
    model: str | Path | None = None,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
    engine: Engine = "local",
) -> int:
    """As `risk_factors`, in constant memory. Gives the number of rows, or of files.

    If `out` has no extension or is a folder, it gets an i2b2 XML file for each note.
    """
    out = Path(out)
    refuse_to_overwrite(out, notes, model, lexicon)
    if out.suffix and not out.is_dir():
        check_format(out)
        rows = _batches(notes, partial(as_rows, _tagging(model)), lexicon, workers, settings, engine)
        return write_in_parts(map(_frame, rows), out)
    if out.is_dir() and any(out.iterdir()):
        raise UserError(
            f"{out} already holds files, which would be overwritten or mixed with these. Give a new folder."
        )
    names: set[str] = set()

    def files() -> Iterator[tuple[Path, bytes]]:
        for batch in _batches(notes, partial(as_xml, _tagging(model)), lexicon, workers, settings, engine):
            for name, content in batch:
                names.add(name)
                yield out / name, content

    write_files(files(), private=[out])
    return len(names)


def _tagging(model: str | Path | None) -> Tagging:
    return load_tagger(model).tags if model else tags_by_rule


def _frame(rows: list[tuple[object, ...]]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(COLUMNS, zip(*rows, strict=True), strict=True)), COLUMNS)


def _batches(
    notes: Data,
    finish: Callable[[list[Reading]], Result],
    lexicon: str | Path | None,
    workers: int | None,
    settings: ReadSettings | None,
    engine: Engine = "local",
) -> Iterator[Result]:
    job = Job(load_lexicon(lexicon), settings.date_order if settings else None, finish)
    return on_spark(job, notes) if engine == "spark" else over_batches(job, notes, settings, workers)
