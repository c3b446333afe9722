"""Refuses a mistyped section, measurement, risk factor or indicator, which would find nothing."""

from collections.abc import Collection, Iterable
from typing import Any

from chart2model.errors import StudyError, suggestion
from chart2model.features.note_findings import section_key
from chart2model.features.selections import Selection
from chart2model.text.risk.tags import MEDICATION, WHEN_SILENT
from chart2model.text.scoring.keys import INDICATORS


def check_names(where: str, selection: Selection, lexicon: str | None) -> None:
    if selection.sections:
        _check(where, "section", map(section_key, selection.sections), _table("sections", lexicon))
    if selection.measurement:
        single = [name for name in _table("measurements", lexicon) if name != "blood_pressure"]
        _check(where, "measurement", [selection.measurement], single)
    if selection.risk_factor:
        _check(where, "risk factor", [selection.risk_factor], sorted(map(str.lower, INDICATORS)))


def check_indicators(where: str, selection: Selection, lexicon: str | None) -> None:
    """Only for a study: a saved model was fitted to what its indicators found."""
    factor = str(selection.risk_factor).upper()
    if selection.indicators and factor in INDICATORS:
        known = {*_table("drugs", lexicon)} - {"none"} if factor == MEDICATION else {*INDICATORS[factor]}
        parts = {part.lower() for name in known if name != WHEN_SILENT.get(factor) for part in name.split("+")}
        _check(where, "indicator", selection.indicators, sorted(parts))


def _table(name: str, lexicon: str | None) -> Any:
    from chart2model.text.lexicon import load_lexicon

    return load_lexicon(lexicon).tables[name]


def _check(where: str, what: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name.lower() not in known:
            raise StudyError(
                f'{where}: the {what} "{name}" is not known.{suggestion(name, known)} They are: {", ".join(known)}.'
            )
