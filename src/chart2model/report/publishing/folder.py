"""Writes every form that a model has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import StudyError
from chart2model.models.measuring import assess
from chart2model.models.model import Model
from chart2model.models.model_file import as_json
from chart2model.models.scoring import opened
from chart2model.report.canvas import export, house_style
from chart2model.report.pages import render_page
from chart2model.report.publishing.additive import Additive
from chart2model.report.publishing.calculator import calculator
from chart2model.report.publishing.card import Performance, card_sections, equation_text, predicts, who_for
from chart2model.report.publishing.nomogram import draw_nomogram
from chart2model.report.publishing.points import Score, point_scores
from chart2model.report.publishing.program import NotPossible
from chart2model.report.publishing.sql import as_sql
from chart2model.report.sections import Grid, Section
from chart2model.tables.files import refuse_to_overwrite, write_files
from chart2model.tables.write import table_bytes
from chart2model.validation.new_patients import new_patients

CHECKLIST = "tripod-ai.csv"
SOMETIMES_WRITTEN = (
    "calculator.html",
    "nomogram.svg",
    "nomogram.pdf",
    "equation.txt",
    "model.sql",
    "points.csv",
    "points-risk.csv",
    "points-scaled.json",
    "points-framingham.json",
)


@dataclass(frozen=True)
class Publication:
    files: list[Path]
    left_out: dict[str, str]  # each form that this model cannot have, and why
    measured: dict[str, Performance]  # in the data given: the model's, and each point score's

    def to_dict(self) -> dict[str, Any]:
        measured = {who: {name: each.to_dict() for name, each in own.items()} for who, own in self.measured.items()}
        return {"files": list(map(str, self.files)), "left_out": self.left_out, "measured": measured}


def publish(
    model: Model | str | Path,
    out: str | Path,
    data: Any = None,
    *,
    factor: float = 4,
    point: str | None = None,
    **reading: Any,
) -> Publication:
    """`data`, read as by `validate`, measures what rounding to points costs.

    `factor` scales the coefficients into points. `point` is the Framingham method's unit, such as "age=5".
    """
    if not 0 < factor <= 1000:
        raise StudyError("The scaling factor must be above 0, and at most 1,000.")
    source, model = model, opened(model)
    contents, left_out, scores = dict[str, bytes](), dict[str, str](), list[Score]()

    @contextmanager
    def if_possible(form: str) -> Iterator[None]:
        try:
            yield
        except NotPossible as reason:
            left_out[form] = str(reason)

    with if_possible("calculator"):
        contents["calculator.html"] = calculator(model).encode()
    with if_possible("equation"):
        contents["equation.txt"] = equation_text(model).encode()
    with if_possible("SQL"):
        contents["model.sql"] = as_sql(model).encode()
    with if_possible("nomogram"), house_style():
        picture = export(draw_nomogram(Additive.of(model)), with_pdf=True)
        contents |= {"nomogram.svg": picture.svg, "nomogram.pdf": picture.pdf or b""}
    with if_possible("point score"):
        scores = point_scores(Additive.of(model), factor, point)
        tables = {"points.csv": [each.points for each in scores], "points-risk.csv": [each.risks for each in scores]}
        contents |= {name: table_bytes(pl.concat(parts), Path(name)) for name, parts in tables.items()}
        contents |= {f"points-{each.method}.json": as_json(each.model.model_dump(mode="json")) for each in scores}
    measured = {} if data is None else _measured(model, scores, data, reading)
    summary = [predicts(model), *who_for(model)]
    contents["model-card.html"] = _page(f"Model card: {model.title}", summary, card_sections(model, scores, measured))
    folder = Path(out)
    contents |= _checklist()
    written = [folder / name for name in contents]
    if (folder / CHECKLIST).exists():  # the authors may have filled it in
        del contents[CHECKLIST]
    for name in {*contents, *SOMETIMES_WRITTEN}:
        refuse_to_overwrite(folder / name, source, data)
    is_ours = (folder / "model-card.html").exists()  # elsewhere, a file of one of these names is the user's
    outdated = [folder / name for name in SOMETIMES_WRITTEN if is_ours]
    write_files({folder / name: content for name, content in contents.items()}, remove=outdated)
    return Publication(written, left_out, measured)


def _measured(model: Model, scores: list[Score], data: Any, reading: dict[str, Any]) -> dict[str, Performance]:
    rows = new_patients(model, data, **reading).admitted.rows
    models = {"The model": model} | {f"{score.method.capitalize()} points": score.model for score in scores}
    return {name: assess(rows, each.risk(rows.columns, len(rows))).metrics for name, each in models.items()}


def _checklist() -> dict[str, bytes]:
    text = files(__package__).joinpath(CHECKLIST).read_bytes()
    items = pl.read_csv(text, infer_schema=False).fill_null("")
    grid = Grid(
        "The items of TRIPOD+AI (Collins and others, BMJ 2024), in short",
        [each.capitalize() for each in items.columns],
        items.rows(),
    )
    summary = [
        "Where each item is answered, and what the authors must still write. Send the journal the official form."
    ]
    return {
        CHECKLIST: text,
        "tripod-ai.html": _page("TRIPOD+AI checklist", summary, [Section("Items", grids=[grid])]),
    }


def _page(title: str, summary: list[str], sections: list[Section]) -> bytes:
    context: dict[str, Any] = {
        "title": title.rstrip(": "),
        "summary": summary,
        "alarms": [],
        "worries": [],
        "source": None,
    }
    return render_page("card.html", {}, False, sections, **context).html.encode()
