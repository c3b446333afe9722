"""The study file: what the user says, as plain data."""

from typing import Any, Literal, Self, TypeVar

from pydantic import Field, SerializeAsAny, ValidationError, model_validator

from chart2model.errors import StudyError, suggestion
from chart2model.models.admission import DesignColumns
from chart2model.models.document import Document
from chart2model.models.library import REGRESSIONS
from chart2model.models.methods import METHODS
from chart2model.models.model import Reading
from chart2model.models.outcomes import Label, OutcomeSection
from chart2model.models.recipe import Recipe
from chart2model.tables.settings import DateOrder, Decimal, Limits, ReadSettings
from chart2model.validation.internal import ValidationPlan
from chart2model.validation.topics.questions import StudyQuestions

__all__ = ["DataSection", "OutcomeSection", "Study", "parse_study"]

Part = TypeVar("Part", bound=Document)


class DataSection(DesignColumns):
    table: str | None = None
    site: str | None = None
    date: str | None = None
    predictors: list[str] | None = None
    categorical: list[str] = Field(default_factory=list)
    numeric: list[str] = Field(default_factory=list)
    levels: dict[str, list[Label]] = Field(default_factory=dict)
    labels: dict[str, str] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    sources: dict[str, list[str]] = Field(default_factory=dict)
    automatic: list[str] = Field(default_factory=list)
    unavailable: list[str] = Field(default_factory=list)
    incomplete: Literal["impute", "drop"] = "impute"
    missing: list[Label] = Field(default_factory=list)
    limits: Limits | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None

    @property
    def reading(self) -> Reading:
        return Reading(**{key: getattr(self, key) for key in Reading.model_fields})

    @property
    def read_settings(self) -> ReadSettings:
        return ReadSettings(self.sheet, self.decimal, self.limits, self.date_order, tuple(self.missing))


class Study(Document):
    title: str = ""
    choose: str | None = None
    data: DataSection
    outcome: OutcomeSection
    model: list[SerializeAsAny[Recipe]]  # with none, the default library
    validation: ValidationPlan
    evaluation: StudyQuestions = Field(default_factory=StudyQuestions)
    plan: dict[str, Any] = Field(default_factory=dict, exclude=True)  # read by `chart2model plan`

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        names = [recipe.title for recipe in self.model]
        if len(set(names)) < len(names):
            raise ValueError("give each [[model]] a name of its own")
        if names and self.choose is not None and self.choose not in names:
            raise ValueError(f'choose is "{self.choose}", but the models are {", ".join(names)}')
        listed = [
            (each.predictors if each.predictors is not None else self.data.predictors) or each.counts
            for each in self.model
        ]
        if not all(listed or [self.data.predictors]):
            raise ValueError("name the candidate predictors, with predictors = [...] under [data]")
        return self


def parse_study(document: dict[str, Any], source: str) -> Study:
    _refuse_unknown_keys(Study, document, source, "")
    models = document.get("model") or []
    sections: dict[str, type[Document]] = {"data": DataSection, "outcome": OutcomeSection, "validation": ValidationPlan}
    parts: dict[str, Any] = {
        name: _parse(kind, document.get(name, {}), source, name) for name, kind in sections.items()
    }
    parts["evaluation"] = StudyQuestions.parse(document.get("evaluation", {}), source, "evaluation")
    outcome = parts["outcome"]
    kind = "time-to-event" if outcome.time else outcome.type or ("ordinal" if outcome.levels else None)
    usual = REGRESSIONS[kind or "binary"].model_fields["method"].default
    parts["model"] = [parse_recipe(each, usual, source) for each in (models if isinstance(models, list) else [models])]
    # A method that suits only one type of outcome says which this is.
    named = [recipe for recipe in parts["model"] if kind or "method" in recipe.model_fields_set]
    only = [recipe.outcomes[0] for recipe in named if len(recipe.outcomes) == 1]
    if only and not outcome.time and not outcome.type and only[0] != "time-to-event":
        parts["outcome"] = _parse(OutcomeSection, document["outcome"] | {"type": only[0]}, source, "outcome")
    for recipe in parts["model"]:
        if outcome.time or recipe.outcomes == ("time-to-event",):
            recipe.check_outcome(kind or "binary")
    return _parse(Study, document | parts, source, "")


def parse_recipe(section: Any, usual: str, source: str) -> Recipe:
    if isinstance(section, Recipe):
        return section
    if hasattr(section, "predict_proba"):
        from chart2model.models.learners.outside import OutsideRecipe

        return OutsideRecipe(estimator=section, name=type(section).__name__)
    method = str(section.get("method", usual)) if isinstance(section, dict) else usual
    if method not in METHODS:
        raise StudyError(
            f'{source}: model.method "{method}" is not known.{suggestion(method, METHODS)} '
            f"The methods are: {', '.join(METHODS)}."
        )
    return _parse(METHODS[method].recipe, section, source, "model")


def _parse(kind: type[Part], section: Any, source: str, name: str) -> Part:
    if not isinstance(section, dict):
        raise StudyError(f"{source}: {name} must be a section, headed [{name}].")
    _refuse_unknown_keys(kind, section, source, name)
    try:
        return kind.model_validate(section)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in (name, *first["loc"][:2]) if isinstance(part, str) and part)
        problem = (
            "is missing. Add it"
            if first["type"] == "missing"
            else f"is wrong: {first['msg'].removeprefix('Value error, ')}"
        )
        raise StudyError(f"{source}: {key or 'the study'} {problem}.") from None


def _refuse_unknown_keys(kind: type[Document], section: dict[str, Any], source: str, name: str) -> None:
    for key in section:
        if key not in kind.model_fields:
            raise StudyError(
                f'{source}: the key "{key}" is not known {f"under [{name}]" if name else "at the top level"}.'
                f"{suggestion(key, kind.model_fields)} The keys there are: {', '.join(kind.model_fields)}."
            )
