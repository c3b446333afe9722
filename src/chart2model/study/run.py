"""The main job: from a study to a validated model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from chart2model.errors import StudyError
from chart2model.models.choice import Choice
from chart2model.report.findings import Findings
from chart2model.study.cohort import read_cohort
from chart2model.study.file import load_study, parse_study
from chart2model.study.results import Results
from chart2model.tables.files import check_writable
from chart2model.tables.read import Data
from chart2model.validation.internal import fit_and_validate
from chart2model.validation.workers import Progress, Workers, default_workers


def run(
    study: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    data: "Data | None" = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Fits and validates a study's models and, given `out`, writes the results to that folder.

    `study` is a study file, or a dictionary of the same shape. `data` stands in for the table that it names.
    The same seed gives the same results, whatever the number of workers.
    """
    settings = parse_study(study, "The study") if isinstance(study, dict) else load_study(Path(study))
    if data is None:
        if settings.data.table is None:
            raise StudyError('data.table is missing. Add table = "your-file.csv" under [data].')
        data = (Path() if isinstance(study, dict) else Path(study).parent) / Path(settings.data.table).expanduser()
    if out is not None:
        check_writable(Path(out))
    cohort = read_cohort(settings, data)
    rows = cohort.rows
    plan = settings.validation if seed is None else settings.validation.model_copy(update={"seed": seed})
    choice = Choice(recipes=cohort.recipes, seed=plan.seed)
    plan = plan.suited_to(rows, choice.parameters_considered(rows))
    pool = Workers(workers or default_workers(len(rows)), progress)
    # One thread inside each matrix product: sums then come out the same on any number of cores.
    with threadpool_limits(1):
        models = {
            recipe.title: fit_and_validate(recipe, rows, plan, replace(pool, task=f"Validating {recipe.title}"))
            for recipe in cohort.recipes
        }
        if settings.choose or len(models) == 1:
            procedure = models[settings.choose or cohort.recipes[0].title]
        else:
            procedure = fit_and_validate(choice, rows, plan, replace(pool, task="Validating the choice of model"))
            procedure = procedure.no_better_than(models[procedure.fitted.name])
        explanations = {name: model.fitted.explain() for name, model in models.items()}
    title = settings.title or f"A model for {rows.target.title}"
    origin, left_out = cohort.whole_table.origin, cohort.admitted.left_out
    results = Results(
        settings,
        cohort,
        Findings(title, origin, plan.seed, rows, left_out, models, explanations, procedure, cohort.admitted.remarks),
    )
    if out is not None:
        results.save(out, inputs=[data, study])
    return results
