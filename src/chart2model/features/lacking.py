"""Points out what a study asks for and the records do not have."""

import logging

from chart2model.errors import ModelError, StudyError, counted, suggestion
from chart2model.features.definitions import Definitions
from chart2model.features.note_findings import matching_types
from chart2model.features.selections import Selection, Windowed
from chart2model.records.catalogue import Catalogue
from chart2model.records.code_lists import check_shape
from chart2model.records.store import Records

log = logging.getLogger(__name__)

SURELY_SOME = 20  # where this many patients are expected and none is found, the site must be coding otherwise
COMMON = 0.3  # of the rows
NO_MATCH = "its codes match nothing"
TAILOR = "Give the local codes in a tailoring file."
NEED_VISITS = ("setting", "visits", "inpatient_stays", "emergency_visits", "length_of_stay")


def what_is_lacking(selection: Selection, records: Records) -> list[str]:
    standard = getattr(selection, "standard", None)
    tied_to_a_stay = isinstance(selection, Windowed) and selection.anchor != "index"
    no_such_type = selection.note_types and not matching_types(records.note_types, selection.note_types)
    lacks = {
        "there are no notes": (selection.uses_notes or standard in ("notes", "note_words"))
        and not records.counts["notes"],
        "no note is of its types": no_such_type and records.counts["notes"],
        "there are no visits": (tied_to_a_stay or standard in NEED_VISITS) and records.catalogue.visit_kinds.is_empty(),
    }
    return [what for what, lacking in lacks.items() if lacking]


def refuse_malformed_codes(definitions: Definitions, catalogue: Catalogue) -> None:
    """Beside sound codes, a range such as E10-E14 would match nothing, unnoticed. Odd codes of the records pass."""
    for where, selection in definitions.selections().items():
        for code in (*selection.codes, *selection.except_codes):
            try:
                check_shape(code)
            except ValueError as error:
                if catalogue.kinds_of([code]).is_empty():
                    raise StudyError(f"{where}: {error}.") from None


def about_what_is_lacking(
    lacking: dict[str, list[str]], definitions: Definitions, catalogue: Catalogue, source: str, patients: int
) -> list[str]:
    """Automatic features, named `SET:...`, are judged together unless common: any two sites differ in rare codes."""
    remarks, selections = [], definitions.selections()
    usual = {f"features.{name}": share for name, share in definitions.usual.items()}
    automatic = [
        where
        for where in lacking
        if ":" in where and not (usual.get(where, 0) >= COMMON and usual[where] * patients >= SURELY_SOME)
    ]
    for where in sorted(lacking.keys() - automatic, key=list(lacking).index):
        advice = _advice(selections[where], catalogue) if NO_MATCH in lacking[where] else ""
        remarks.append(f"{where}: in {source}, {' and '.join(lacking[where])}.")
        if usual.get(where, 0) * patients >= SURELY_SOME:
            raise ModelError(
                f"{remarks[-1]} Where the model was made, about {usual[where]:.0%} of rows had it. "
                f"{advice} {TAILOR} Or, if there really are none, set absent = true there under [{_as_key(where)}]."
            )
        if advice:
            log.warning("%s: %s", where, advice)
    if automatic:
        first = automatic[0]
        remarks.append(
            f"In {source}, {counted(len(automatic), 'automatic feature')} can find nothing. "
            f"The first is {first}: {' and '.join(lacking[first])}."
        )
        lost = sum(usual.get(where, 0) for where in automatic)
        if lost * patients >= SURELY_SOME and lost > sum(share for where, share in usual.items() if ":" in where) / 2:
            raise ModelError(f"{remarks[-1]} They held most of what the model saw. {TAILOR}")
    return remarks


def _as_key(where: str) -> str:
    section, _, name = where.partition(".")
    return where if name.isidentifier() else f'{section}."{name}"'


def _advice(selection: Selection, catalogue: Catalogue) -> str:
    if selection.results and (results := catalogue.kinds_of(selection.codes)["result"].drop_nulls().unique()).len():
        return f"The codes occur, but with none of these results.{suggestion(selection.results[0], results)}"
    return catalogue.near_misses(selection.codes)


def about_observation(definitions: Definitions, records: Records) -> list[str]:
    cohort = definitions.cohort
    follows = definitions.outcome and (definitions.purpose == "prognosis" or definitions.outcome.horizon)
    if records.counts["periods"] or not (follows or cohort.washout or cohort.observed_before or cohort.observed_after):
        return []
    return [
        "The records have no periods of observation. Each patient is taken as observed from their first record until "
        "death or the end of the records, so care received elsewhere is taken as no event."
    ]
