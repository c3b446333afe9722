"""Opens a study, and finds its table or builds one from its records."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from chart2model.errors import StudyError
from chart2model.models.column import SparseBlock
from chart2model.study.file import Study, parse_study
from chart2model.study.records_file import models_by_method, names_records, read_document, source_and_folder
from chart2model.validation.workers import Progress

if TYPE_CHECKING:
    from chart2model.study.records import Prepared


@dataclass(frozen=True)
class Opened:
    study: Study
    data: Any
    block: SparseBlock | None
    prepared: "Prepared | None"
    inputs: list[object]  # which no output may overwrite


def has_no_labels(study: str | Path | dict[str, Any]) -> bool:
    """Whether it is a study of a table with no `[outcome]`, for a method that needs none."""
    document = read_document(study)
    return "outcome" not in document and bool(models_by_method(document, "phenorm"))


def open_study(
    study: str | Path | dict[str, Any],
    data: Any = None,
    block: SparseBlock | None = None,
    *,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    outcome: dict[str, Any] | None = None,
) -> Opened:
    document, (name, folder) = read_document(study), source_and_folder(study)
    prepared: Prepared | None = None
    if names_records(document):
        from chart2model.study.records import prepare

        prepared = prepare(study, records=data, tailoring=tailoring, engine=engine, workers=workers, progress=progress)
        document, data, block = prepared.document | {"plan": document.get("plan", {})}, prepared.table, prepared.block
    elif tailoring or engine != "local":
        raise StudyError(
            "Tailoring and engines are for a study of records, and this one is of a table. Leave them out."
        )
    settings = parse_study(({"outcome": outcome} if outcome else {}) | document, name)
    if seed is not None:
        settings = settings.model_copy(update={"validation": settings.validation.model_copy(update={"seed": seed})})
    if data is None:
        if settings.data.table is None:
            raise StudyError('data.table is missing. Add table = "your-file.csv" under [data].')
        data = folder / Path(settings.data.table).expanduser()
    return Opened(settings, data, block, prepared, [data, study, *(prepared.inputs if prepared else ())])
