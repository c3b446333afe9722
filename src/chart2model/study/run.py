"""The main job: from a study to a validated model."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from chart2model.cores import sharing_cores
from chart2model.errors import FitError, StudyError
from chart2model.models.column import SparseBlock
from chart2model.report.findings import Findings
from chart2model.study.cohort import Cohort, read_cohort
from chart2model.study.file import Study
from chart2model.study.opening import has_no_labels, open_study
from chart2model.study.questions import check_questions, with_answers
from chart2model.study.results import Results
from chart2model.tables.files import check_writable
from chart2model.validation.internal import Validated, compare, fit_and_validate, validate_choice
from chart2model.validation.workers import Progress, Workers


def run(
    study: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    data: Any = None,
    block: SparseBlock | None = None,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Fits and validates a study's models and, given `out`, writes the results to that folder.

    `study` is a study file, or a dictionary of the same shape. `data` stands in for the table or records that it
    names, and `block` adds sparse predictors to a table. The same seed gives the same results, whatever the number of
    workers.
    """
    if has_no_labels(study):
        raise StudyError("The study has no [outcome] to validate against. Add one, or call run_without_labels.")
    if out is not None:
        check_writable(Path(out))
    opened = open_study(
        study, data, block, tailoring=tailoring, engine=engine, seed=seed, workers=workers, progress=progress
    )
    settings, prepared, cohort = opened.study, opened.prepared, read_cohort(opened.study, opened.data, opened.block)
    check_questions(settings, cohort)
    pool = Workers(len(cohort.rows), progress)
    with sharing_cores(workers):
        findings = replace(_find(settings, cohort, pool), records=prepared.findings if prepared else None)
        results = Results(settings, cohort, with_answers(findings, settings, cohort, pool), prepared)
    if out is not None:
        results.save(out, opened.inputs)
    return results


def _find(study: Study, cohort: Cohort, pool: Workers) -> Findings:
    rows, remarks, models = cohort.rows, list(cohort.admitted.remarks), dict[str, Validated]()
    if study.choose and study.choose not in (names := [recipe.title for recipe in cohort.recipes]):
        raise StudyError(f'choose is "{study.choose}", but the models are {", ".join(names)}.')
    plan = study.validation.suited_to(rows, cohort.recipes)
    for recipe in cohort.recipes:
        try:
            models[recipe.title] = fit_and_validate(
                recipe, rows, plan, replace(pool, task=f"Validating {recipe.title}")
            )
        except FitError as error:
            if study.model or recipe.title == study.choose or (recipe is cohort.recipes[-1] and not models):
                raise
            remarks.append(f'The default library\'s "{recipe.title}" was left out. {error}')
    every = list(models.values())
    comparison = compare(every, rows, plan) if len(every) > 1 else None
    procedure = models[study.choose or (comparison.recommended.name if comparison else every[0].recipe.title)]
    if comparison and not study.choose:
        procedure = validate_choice(every, procedure, rows, plan, replace(pool, task="Validating the choice of model"))
    return Findings(
        study.title or f"A model for {rows.target.title}",
        cohort.whole_table.origin,
        plan.seed,
        rows,
        cohort.admitted.left_out,
        models,
        {name: model.fitted.explain() for name, model in models.items()},
        procedure,
        remarks,
        comparison,
    )
