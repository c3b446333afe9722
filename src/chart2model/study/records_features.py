"""Stage 3: a study's cohort and features."""

from pathlib import Path

from chart2model.errors import StudyError, suggestion
from chart2model.features.build import build_features
from chart2model.features.cohort_table import Listed, read_listed
from chart2model.features.engines import Engine, Progress
from chart2model.features.feature_set import FeatureSet
from chart2model.features.lacking import refuse_malformed_codes
from chart2model.features.note_names import check_indicators
from chart2model.features.resolve import with_files_read
from chart2model.records.opening import Where, open_records
from chart2model.study.records_file import RecordsStudy, StudySource, load_records_study
from chart2model.tables.files import check_writable, refuse_to_overwrite
from chart2model.tables.read import Data
from chart2model.tables.write import check_format


def build_study_features(
    study: StudySource,
    out: str | Path | None = None,
    *,
    records: Where | None = None,
    cohort: "Data | None" = None,
    tailoring: str | Path | None = None,
    with_outcome: bool = False,
    engine: Engine = "local",
    workers: int | None = None,
    progress: Progress | None = None,
) -> FeatureSet:
    """Builds a study's features and, given `out`, writes them there.

    `records` and `cohort` stand in for those that the study names. Labels are never read.
    """
    loaded = load_records_study(study)
    if with_outcome and loaded.definitions.outcome is None:
        raise StudyError(f"{loaded.source} has no outcome that is read from the records.")
    if out is not None:
        refuse_to_overwrite(Path(out), cohort, tailoring, *inputs_of(loaded, study))
        check_writable(Path(out).parent)
        if Path(out).suffix.lower() != ".npz":
            check_format(Path(out))
    built, _ = features_of(loaded, records, cohort, tailoring, with_outcome, engine, workers, progress)
    if out is not None:
        refuse_to_overwrite(Path(out), *built.records.files)
        built.write(out, [name for name in ("outcome", "outcome_days") if name in built.rows.columns])
    return built


def inputs_of(loaded: RecordsStudy, study: object) -> list[object]:
    lists = [
        name
        for each in loaded.definitions.selections().values()
        for name in (each.codes_file, each.terms_file, getattr(each, "concepts", None))
    ]
    return [study, *map(loaded.path, (loaded.files.table, loaded.files.labels, loaded.files.tailoring, *lists))]


def features_of(
    study: RecordsStudy,
    records: Where | None,
    cohort: "Data | None",
    tailoring: str | Path | None,
    with_outcome: bool,
    engine: Engine,
    workers: int | None,
    progress: Progress | None,
) -> tuple[FeatureSet, Listed | None]:
    where = study.records if records is None else records
    local = study.tailoring_for(where, tailoring)
    definitions = with_files_read(
        study.definitions if with_outcome else study.definitions.changed(outcome=None), study.folder
    )
    for name in local.features:
        if name not in definitions.features:
            raise StudyError(
                f'The tailoring names the feature "{name}", which the study lacks.'
                f"{suggestion(name, definitions.features)}"
            )
    for place, selection in definitions.selections().items():
        check_indicators(place, selection, local.lexicon)
    if cohort is None:
        cohort = study.cohort_table
    settings = local.over(study.settings)
    listed = None if cohort is None else read_listed(cohort, settings.read_settings, study.files.columns)
    opened = open_records(where, settings)
    refuse_malformed_codes(study.definitions, local.catalogue(opened.catalogue))
    return build_features(opened, definitions, listed, local, engine=engine, workers=workers, progress=progress), listed
