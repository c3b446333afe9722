"""The one spelling of each tag, in which tags from any file are compared."""

from functools import lru_cache
from typing import TypeAlias

from chart2model.text.risk.tags import FAMILY_HISTORY, MEDICATION, SMOKER, TIMES, WHEN_SILENT

Key: TypeAlias = tuple[str, str, str | None]  # factor, indicator, time

CONTINUING = "continuing"
INDICATORS = {
    "DIABETES": ("mention", "A1C", "glucose"),
    "CAD": ("mention", "event", "test", "symptom"),
    "HYPERTENSION": ("mention", "high bp"),
    "HYPERLIPIDEMIA": ("mention", "high chol.", "high LDL"),
    "OBESE": ("mention", "BMI", "waist circum."),
    MEDICATION: (
        *("ACE inhibitor", "amylin", "anti diabetes", "ARB", "aspirin", "beta blocker", "calcium channel blocker"),
        *("diuretic", "DPP4 inhibitors", "ezetimibe", "fibrate", "GLP1 agonists", "insulin", "meglitinides"),
        *("metformin", "niacin", "nitrate", "obesity", "statin", "sulfonylureas", "thiazolidinedione"),
        "thienopyridine",
    ),
    SMOKER: ("current", "past", "ever", "never", "unknown"),
    FAMILY_HISTORY: ("present", "not present"),
}
_SPELLINGS = {name.lower(): name for names in INDICATORS.values() for name in names}


@lru_cache(4096)
def canonical(factor: str, indicator: str, time: str | None) -> Key:
    """A value outside the lists is kept, in lower case.

    >>> canonical("medication", "Diuretic+arb", "Before DCT")
    ('MEDICATION', 'ARB+diuretic', 'before')
    """
    factor = factor.upper()
    indicator = "+".join(_SPELLINGS.get(part, part) for part in sorted(indicator.lower().split("+")))
    return factor, indicator, time.lower().removesuffix(" dct") if time and factor not in WHEN_SILENT else None


@lru_cache(4096)
def is_listed(key: Key) -> bool:
    factor, indicator, time = key
    parts = indicator.split("+", 1) if factor == MEDICATION else [indicator]
    return set(parts) <= set(INDICATORS[factor]) and (factor in WHEN_SILENT or time in (*TIMES, CONTINUING))


def expanded(key: Key) -> list[Key]:
    factor, indicator, time = key
    return [(factor, indicator, each) for each in TIMES] if time == CONTINUING else [key]
