"""From a source of notes to their risk factors."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from chart2model.errors import UserError
from chart2model.tables.files import appearing_whole, write_files
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.tables.staging import clear_abandoned
from chart2model.tables.write import check_format, write_in_parts
from chart2model.text.frames import frame_of
from chart2model.text.lexicon import load_lexicon
from chart2model.text.note import Note
from chart2model.text.processes import in_processes
from chart2model.text.risk.batch import Result, Tagging, applying_rules, as_rows, as_xml
from chart2model.text.risk.tagger import load_tagger
from chart2model.text.risk.tags import Reading, tags_by_rule
from chart2model.text.sources import Engine, on_spark, protect_inputs, read_notes

COLUMNS = {
    **dict.fromkeys(("note_id", "factor", "indicator", "time"), pl.String),
    **dict.fromkeys(("start", "end"), pl.Int64),
    **dict.fromkeys(("evidence", "sentence", "rule"), pl.String),
    "score": pl.Float64,
}


def by_the_rules(
    batches: Iterable[list[Note]],
    finish: Callable[[list[Reading]], list[Result]],
    lexicon: str | Path | None,
    workers: int | None,
    settings: ReadSettings | None,
) -> Iterator[Result]:
    """What `finish` makes of each note's candidates, in the process that found them."""
    return chain.from_iterable(in_processes(_job(finish, lexicon, settings), batches, workers))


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
    batches = _batches(notes, partial(as_rows, _tagging(model)), lexicon, workers, settings, engine)
    return pl.concat(frame_of(rows, COLUMNS) for rows in batches)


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
    protect_inputs(out, notes, model, lexicon)
    if out.suffix and not out.is_dir():
        check_format(out)
        batches = _batches(notes, partial(as_rows, _tagging(model)), lexicon, workers, settings, engine)
        return write_in_parts((frame_of(rows, COLUMNS) for rows in batches), out)
    clear_abandoned(out)
    if out.is_dir() and any(out.iterdir()):
        raise UserError(
            f"{out} already holds files, which would be overwritten or mixed with these. Give a new folder."
        )
    names: set[str] = set()

    def files(folder: Path) -> Iterator[tuple[Path, bytes]]:
        for batch in _batches(notes, partial(as_xml, _tagging(model)), lexicon, workers, settings, engine):
            for name, content in batch:
                names.add(name)
                yield folder / name, content

    with appearing_whole(out) as folder:
        write_files(files(folder), private=[folder])
    return len(names)


def _tagging(model: str | Path | None) -> Tagging:
    return load_tagger(model).tags if model else tags_by_rule


def _batches(
    notes: Data,
    finish: Callable[[list[Reading]], Result],
    lexicon: str | Path | None,
    workers: int | None,
    settings: ReadSettings | None,
    engine: Engine = "local",
) -> Iterator[Result]:
    job = _job(finish, lexicon, settings)
    return on_spark(job, notes) if engine == "spark" else in_processes(job, read_notes(notes, settings), workers)


def _job(
    finish: Callable[[list[Reading]], Result], lexicon: str | Path | None, settings: ReadSettings | None
) -> Callable[[], Callable[[list[Note]], Result]]:
    return partial(applying_rules, load_lexicon(lexicon), settings.date_order if settings else None, finish)
