"""What is done with a study's review once its charts are drawn."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import polars as pl

from chart2model.errors import DataError, UserError
from chart2model.review import accounts, changes, exchange, intake, label_studio, sheets
from chart2model.review.frame import follow_cohort
from chart2model.review.gold import GoldStandard
from chart2model.review.quality import Status
from chart2model.review.store import COMMAND_LINE, Store
from chart2model.study.records_features import inputs_of
from chart2model.study.records_file import StudySource
from chart2model.study.review_candidates import plain_cohort
from chart2model.study.review_copies import refresh
from chart2model.study.review_file import ReviewStudy
from chart2model.tables.files import refuse_to_overwrite, write_files
from chart2model.tables.read import format_of, read_table
from chart2model.tables.write import table_bytes

Format = Literal["spreadsheet", "redcap", "label-studio"]


@contextmanager
def current_store(study: StudySource) -> Iterator[Store]:
    """The store, up to date with the study file and the records."""
    loaded = ReviewStudy.load(study)
    with Store(loaded.store) as store:
        follow_cohort(store, plain_cohort(loaded))
        refresh(loaded, store)
        yield store


def review_status(study: StudySource) -> Status:
    with current_store(study) as store:
        return Status(store)


def review_labels(study: StudySource, out: str | Path | None = None) -> pl.DataFrame:
    """The gold standard: a row for each chart of the evaluation.

    `case` and `weight` are null if it has no label, or lies outside the entry rule. No chart has a weight until
    every stratum has a label.
    """
    with current_store(study) as store:
        changes.refuse_outdated(store)
        labels = GoldStandard.of(store).labels()
        if out is not None:
            _write(study, store, "write labels", {Path(out): table_bytes(labels, Path(out))})
    return labels


def write_audit_log(study: StudySource, out: str | Path) -> int:
    with Store(ReviewStudy.load(study).store) as store:
        rows = store.rows(
            """SELECT at, who, action, audit.chart, patient_id, detail FROM audit LEFT JOIN charts ON charts.id = chart
            LEFT JOIN candidates ON candidates.id = candidate ORDER BY audit.id"""
        )
        log = pl.DataFrame(list(map(dict, rows)), infer_schema_length=None)
        _write(study, store, "write audit log", {Path(out): table_bytes(log, Path(out))})
    return log.height


def back_up_review(study: StudySource, out: str | Path) -> None:
    with Store(ReviewStudy.load(study).store) as store:
        store.backup(Path(out))


def invite_reviewer(study: StudySource, name: str, role: accounts.Role | None = None) -> str:
    """Makes an account, or resets its password. Gives the path, on the server, of a link that works once.

    With no `role`, an account keeps its own, and a new one is a reviewer's.
    """
    with Store(ReviewStudy.load(study).store) as store:
        held = store.value("SELECT role FROM accounts WHERE name = ?", name)
        return f"/join/{accounts.invite(store, name, role or held or 'reviewer', COMMAND_LINE)}"


def decide_changes(study: StudySource, decision: changes.Decision) -> int:
    with current_store(study) as store:
        return changes.decide(store, decision, COMMAND_LINE)


def export_review(study: StudySource, out: str | Path, format: Format | None = None) -> list[Path]:
    """Writes the reviews that nobody has taken. REDCap's dictionary, or Label Studio's interface, goes beside them."""
    path = Path(out)
    format = format or ("label-studio" if path.suffix.lower() == ".json" else "spreadsheet")
    if path.suffix.lower() != (suffix := {"redcap": ".csv", "label-studio": ".json"}.get(format, path.suffix.lower())):
        raise UserError(f"End the name in {suffix}, which is what {format} reads.")
    with current_store(study) as store:
        form, charts = store.form, exchange.outgoing(store)
        if not charts:
            raise DataError("Every review has been taken or done. For the results, use: chart2model review labels")
        if format == "label-studio":
            contents = {path: label_studio.tasks(store, charts), path.with_suffix(".xml"): label_studio.interface(form)}
        else:
            contents = {path: table_bytes(sheets.blank_sheet(form, charts), path)}
        if format == "redcap":
            contents[path.with_stem(f"{path.stem}-dictionary")] = table_bytes(sheets.redcap_dictionary(form), path)
        if taken := next(filter(Path.exists, contents), None):
            raise UserError(f"{taken} already exists, and may hold answers or edits. Choose a new name.")
        _write(study, store, f"export {len(charts)} reviews to {format}", contents)
    return list(contents)


def import_review(
    study: StudySource, file: str | Path, *, reviewer: str | None = None, replace: bool = False
) -> dict[str, int]:
    """Reads a spreadsheet, REDCap's records or Label Studio's JSON. All or nothing, and safe to repeat."""
    path, settings = Path(file), ReviewStudy.load(study).loaded.settings.read_settings
    with current_store(study) as store:
        if format_of(path) == ".json":
            returned, unanswered = label_studio.read_export(store, path, reviewer)
        else:
            table = read_table(path, settings, ["record_id", "patient_id", "record id", "patient id"])
            returned, unanswered = sheets.read_sheet(table, store.form, reviewer)
        counts = intake.take_in(store, returned, replace)
    return counts | {"unfinished": counts["unfinished"] + unanswered}


def _write(study: StudySource, store: Store, action: str, contents: dict[Path, bytes]) -> None:
    loaded = ReviewStudy.load(study)
    for path in contents:
        refuse_to_overwrite(path, store.path, *inputs_of(loaded.loaded, study), *loaded.records.files)
    store.audit(COMMAND_LINE, action)
    write_files(contents, private=list(contents))
