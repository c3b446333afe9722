"""The part of a study file that is about records. What is left of it is an ordinary study of one table."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from chart2model.errors import StudyError, suggestion
from chart2model.features.definitions import (
    OF_EPISODES,
    CohortRule,
    Definitions,
    Entry,
    Feature,
    FrequentCodes,
    Outcome,
    Standard,
)
from chart2model.features.tailoring import Tailoring
from chart2model.records.opening import is_url
from chart2model.records.section import Section
from chart2model.records.source import RecordSettings
from chart2model.tables.documents import read_toml
from chart2model.tables.table import fold

StudySource = str | Path | Mapping[str, Any]

OWN_KEYS = {
    "": ("purpose", "cohort", "features", "plan", "review"),
    "data": ("records", "tailoring", "format", "names", "columns", "tables", "systems"),
    "outcome": ("labels", *(key for key in Outcome.model_fields if key != "horizon")),
}
USUAL_KEYS = {
    "": ("title", "data", "outcome", "model", "validation"),
    "data": ("date_order",),
    "outcome": ("column", "horizon"),
}
NOT_FOR_STANDARD = ("settings", "at_least", "above", "at_most", "below")
RESERVED = ("patient_id", "index_date", "outcome", "outcome_days")


class Files(Section):
    records: str | None = None
    tailoring: str | None = None
    table: str | None = None
    columns: dict[str, str] = {}  # noqa: RUF012
    labels: str | None = None


@dataclass(frozen=True)
class RecordsStudy:
    source: str
    folder: Path
    files: Files
    settings: RecordSettings
    definitions: Definitions
    states_purpose: bool
    rest: dict[str, Any]

    def path(self, name: str | None) -> Path | None:
        return self.folder / Path(name).expanduser() if name else None

    @property
    def cohort_table(self) -> Path | None:
        """With neither a table nor an entry rule, the labels say who is in the cohort."""
        return self.path(self.files.table or (None if self.definitions.cohort.entry else self.files.labels))

    def tailoring_for(self, records: object, given: str | Path | None) -> Tailoring:
        return Tailoring.for_records(records, given or self.path(self.files.tailoring))

    @property
    def records(self) -> str | Path:
        if not self.files.records:
            raise StudyError(f'{self.source}: data.records is missing. Add records = "your-folder/" under [data].')
        return self.files.records if is_url(self.files.records) else self.folder / Path(self.files.records).expanduser()


def read_document(study: StudySource) -> dict[str, Any]:
    return dict(study) if isinstance(study, Mapping) else read_toml(Path(study))


def source_and_folder(study: StudySource) -> tuple[str, Path]:
    """What messages call the study, and where its paths start."""
    return ("The study", Path()) if isinstance(study, Mapping) else (Path(study).name, Path(study).parent)


def models_in(document: Mapping[str, Any]) -> list[Any]:
    models = document.get("model", [])
    return models if isinstance(models, list) else [models]


def models_by_method(document: Mapping[str, Any], method: str) -> list[dict[str, Any]]:
    return [each for each in models_in(document) if isinstance(each, dict) and each.get("method") == method]


def names_records(document: Mapping[str, Any]) -> bool:
    data = document.get("data")
    return "features" in document or (isinstance(data, dict) and "records" in data)


def load_records_study(study: StudySource) -> RecordsStudy:
    document, (source, folder) = read_document(study), source_and_folder(study)
    for name in ("data", "cohort", "features", "outcome"):
        if not isinstance(document.get(name, {}), dict):
            raise StudyError(f"{source}: {name} must be a section, headed [{name}].")
    data, cohort, outcome = (document.get(name, {}) for name in ("data", "cohort", "outcome"))
    if "table" in data:
        raise StudyError(f"{source}: a study of records names its table under [cohort], and not under [data].")
    rest = _without(document, OWN_KEYS[""])
    rest |= {"data": _without(data, OWN_KEYS["data"]), "outcome": _without(outcome, OWN_KEYS["outcome"])}
    _refuse_unknown_keys(rest, source)
    named = _only(data, ("records", "tailoring")) | _only(cohort, ("table", "columns")) | _only(outcome, ("labels",))
    features, frequent = _features(document.get("features", {}), source)
    parts = {
        "features": features,
        "frequent": frequent,
        "cohort": CohortRule.parse(_without(cohort, ("table", "columns")), source, "cohort"),
        **_only(document, ("purpose",)),
        **_only(data, ("limits",)),
    }
    if _only(outcome, OWN_KEYS["outcome"][1:]):
        if _only(outcome, ("labels", "column", "time", "event", "competing")):
            raise StudyError(f"{source}: [outcome] has both a column of labels and a rule for the records. Keep one.")
        parts["outcome"] = Outcome.parse(_only(outcome, Outcome.model_fields), source, "outcome")
    reading = _only(data, RecordSettings.model_fields)
    if isinstance(reading.get("missing"), list):
        reading["missing"] = list(map(str, reading["missing"]))
    settings = RecordSettings.parse(reading, source, "data")
    definitions = Definitions.parse(parts, source)
    for key, needed in _idle_keys(definitions):
        raise StudyError(f"{source}: {key} has no effect without {needed}. Add that, or remove it.")
    return RecordsStudy(source, folder, Files.parse(named, source), settings, definitions, "purpose" in document, rest)


def _idle_keys(definitions: Definitions) -> Iterator[tuple[str, str]]:
    """Each with what it lacks. A saved model may hold them, so its definitions do not refuse them."""
    cohort, outcome = definitions.cohort, definitions.outcome
    if not cohort.entry and cohort.washout:
        yield "cohort.washout", "an entry rule"
    if not cohort.entry and cohort.episodes == "first" and "episodes" in cohort.model_fields_set:
        yield "cohort.episodes", "an entry rule"
    if outcome and outcome.incomplete and not (outcome.window and definitions.purpose == "prognosis"):
        yield "outcome.incomplete", "a window, in a prognosis"
    for where, each in definitions.selections().items():
        feature = each if isinstance(each, Feature) else None
        has_episodes = isinstance(each, Entry) or (feature and feature.summary in OF_EPISODES)
        if (each.gap or each.carry_over) and not has_episodes:
            yield (
                f"{where}.{'gap' if each.gap else 'carry_over'}",
                'a feature whose summary is "episodes" or "days_covered"',
            )
        counts_notes = feature and (feature.concepts or feature.standard in ("notes", "note_words"))
        if each.note_types and not (each.uses_notes or counts_notes or each.per in ("note", "1000_words")):
            yield f"{where}.note_types", "terms, a measurement or a risk_factor"
        if feature and feature.eras and feature.standard != "era":
            yield f"{where}.eras", 'standard = "era"'


def _only(section: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key in keys}


def _without(section: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in keys}


def _refuse_unknown_keys(rest: dict[str, Any], source: str) -> None:
    unsure = {name: {*(rest[name] if name else rest)} - set(usual) for name, usual in USUAL_KEYS.items()}
    if not any(unsure.values()):
        return  # and the models need not be loaded
    from chart2model.study.file import DataSection, OutcomeSection, Study

    for name, kind in (("", Study), ("data", DataSection), ("outcome", OutcomeSection)):
        known = [*OWN_KEYS[name], *kind.model_fields]
        for key in sorted(unsure[name]):
            if key not in known:
                raise StudyError(
                    f'{source}: the key "{key}" is not known {f"under [{name}]" if name else "at the top level"}.'
                    f"{suggestion(key, known)} The keys there are: {', '.join(known)}."
                )


def _features(section: Mapping[str, Any], source: str) -> tuple[dict[str, Feature], dict[str, FrequentCodes]]:
    features, frequent = {}, {}
    listed: list[tuple[str, Any]] = []
    for name, given in section.items():
        if name == "standard" and isinstance(given, list):
            listed += [(str(each), {"standard": each}) for each in given]
        else:
            listed.append((name, {"standard": name} if given == {} and name in get_args(Standard) else given))
    taken = set(RESERVED)
    for name, given in listed:
        if fold(name) in taken or not name.isprintable() or not name.strip() or "*" in name:
            raise StudyError(f'{source}: a feature cannot be called "{name}". The name is taken, or holds a *.')
        taken.add(fold(name))
        if isinstance(given, dict) and "every_code" in given:
            frequent[name] = FrequentCodes.parse(given, source, f"features.{name}")
        else:
            features[name] = Feature.parse(given, source, f"features.{name}")
            if features[name].standard and (idle := next(filter(given.__contains__, NOT_FOR_STANDARD), None)):
                raise StudyError(f"{source}: features.{name} is a standard feature, which takes no {idle}. Remove it.")
    return features, frequent
