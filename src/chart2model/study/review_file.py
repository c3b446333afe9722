"""A study of records, as its chart review sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from chart2model.errors import StudyError, suggestion
from chart2model.features.build import build_features
from chart2model.features.cohort_table import Listed, read_listed
from chart2model.features.conditions import parse_condition
from chart2model.features.definitions import Definitions
from chart2model.features.feature_set import FeatureSet
from chart2model.features.resolve import with_files_read
from chart2model.features.tailoring import Tailoring
from chart2model.models.rule import SIGNS
from chart2model.planning.settings import PlanSection
from chart2model.records.opening import Where, open_records
from chart2model.records.store import Records
from chart2model.review.settings import ReviewSection
from chart2model.study.records_file import RecordsStudy, StudySource, load_records_study, names_records, read_document
from chart2model.study.records_rules import with_rule_features

SUFFIX = ".review.sqlite"


@dataclass(frozen=True)
class ReviewStudy:
    loaded: RecordsStudy
    settings: ReviewSection
    store_path: Path | None
    other_records: Where | None = None
    other_tailoring: str | Path | None = None

    @classmethod
    def load(
        cls, study: StudySource, records: Where | None = None, tailoring: str | Path | None = None
    ) -> "ReviewStudy":
        document = read_document(study)
        if not names_records(document):
            raise StudyError('Chart review needs a study of records. Add records = "your-folder/" under [data].')
        section = document.get("review", {})
        loaded = load_records_study(study)
        settings = ReviewSection.parse(section, loaded.source, "review")
        if "prevalence" not in settings.model_fields_set:
            planned = PlanSection.parse(document.get("plan", {}), loaded.source, "plan").expected_prevalence
            settings = settings.changed(prevalence=planned or settings.prevalence)
        beside = None if isinstance(study, Mapping) else Path(study).with_suffix(SUFFIX)
        return cls(loaded, settings, loaded.path(settings.store) or beside, records, tailoring)

    @property
    def store(self) -> Path:
        if self.store_path is None:
            raise StudyError("A study that is not a file must say where its review is kept, in review.store.")
        return self.store_path

    @property
    def title(self) -> str:
        return str(self.loaded.rest.get("title") or "Chart review")

    @property
    def _where(self) -> Where:
        return self.loaded.records if self.other_records is None else self.other_records

    @cached_property
    def tailoring(self) -> Tailoring:
        return self.loaded.tailoring_for(self._where, self.other_tailoring)

    @cached_property
    def records(self) -> Records:
        return open_records(self._where, self.tailoring.over(self.loaded.settings))

    @cached_property
    def definitions(self) -> Definitions:
        return with_files_read(self.loaded.definitions.changed(outcome=None, frequent={}), self.loaded.folder)

    @cached_property
    def listed(self) -> Listed | None:
        path, settings = self.loaded.cohort_table, self.tailoring.over(self.loaded.settings).read_settings
        return read_listed(path, settings, self.loaded.files.columns) if path else None

    def build(self, definitions: Definitions, listed: Listed | None) -> FeatureSet:
        return build_features(self.records, definitions, listed, self.tailoring)

    def with_conditions(self, conditions: Sequence[str], key: str) -> tuple[Definitions, list[str]]:
        """The definitions that some conditions need, and the conditions as they read on those features."""
        rule = {"method": "rule", "all": list(conditions)}
        study, _ = with_rule_features(replace(self.loaded, definitions=self.definitions, rest={"model": [rule]}))
        for name in (parse_condition(each).name for each in conditions):
            if name not in self.definitions.features and not (
                key == "flagged" and self.listed and self.listed.table.has(name)
            ):
                raise StudyError(
                    f'{self.loaded.source}: review.{key} names "{name}", which is not a feature.'
                    f"{suggestion(name, self.definitions.features)}"
                )
        return study.definitions, list(rule["all"])


def holds(condition: str, column: pl.Series) -> pl.Series:
    """Null where the column is."""
    _, sign, operand = parse_condition(condition)
    if column.dtype == pl.String:
        if sign not in ("=", "!="):
            raise StudyError(f'"{condition}" is about a category. Write it as in "sex = female".')
        return SIGNS[sign](column.str.to_lowercase(), operand.lower())
    try:
        number = float({"yes": "1", "no": "0"}.get(operand.lower(), operand or "0"))
    except ValueError:
        raise StudyError(f'"{condition}" compares a number with text. Write it as in "lipase >= 3".') from None
    return SIGNS[sign or ">"](column.cast(pl.Float64), number)
