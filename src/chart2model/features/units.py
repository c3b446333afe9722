"""Converts results between units, where that needs nothing but arithmetic or a well-known constant."""

import re
from collections.abc import Collection

PREFIXES = {
    "k": 1e3,
    "": 1.0,
    "d": 1e-1,
    "c": 1e-2,
    "m": 1e-3,
    "u": 1e-6,
    "mc": 1e-6,
    "n": 1e-9,
    "p": 1e-12,
    "f": 1e-15,
}
# Each unit's dimension, and its size in that dimension's first unit.
PREFIXED = {"g": ("g", 1.0), "l": ("l", 1.0), "mol": ("mol", 1.0), "eq": ("eq", 1.0), "m": ("m", 1.0)}
PREFIXED |= {"u": ("u", 1.0), "iu": ("u", 1.0), "kat": ("u", 6e7)}
UNITS = {
    prefix + name: (kind, size * scale) for name, (kind, size) in PREFIXED.items() for prefix, scale in PREFIXES.items()
}
UNITS |= dict.fromkeys(("lb", "lbs", "lb_av"), ("g", 453.59237)) | dict.fromkeys(
    ("in", "in_i", "inches"), ("m", 0.0254)
)
UNITS |= {"unit": ("u", 1.0), "units": ("u", 1.0), "mm3": ("l", 1e-6), "": ("", 1.0), "k": ("", 1e3)}
UNITS |= {"mmhg": ("pa", 133.322387415), "kpa": ("pa", 1e3)}
CELSIUS, FAHRENHEIT = ("cel", "c", "degc", "°c"), ("degf", "f", "°f")
# Grams in a mole, and the LOINC codes that measure the substance by mass and by moles.
MOLAR_MASSES = (
    (180.156, "2345-7 2339-0 1558-6 14749-6 15074-8 14771-0"),  # glucose
    (113.12, "2160-0 38483-4 14682-9 59826-8"),  # creatinine
    (386.65, "2093-3 2085-9 2089-1 13457-7 18262-6 14647-2 14646-4 22748-8 39469-2"),  # cholesterol
    (885.7, "2571-8 14927-8"),  # triglyceride, as triolein
    (584.66, "1975-2 14631-6"),  # bilirubin
    (40.078, "17861-6 2000-8"),  # calcium
)
SINGLY_CHARGED = {"2951-2", "2823-3", "2075-0", "1963-8", "2028-9"}  # sodium, potassium, chloride, bicarbonate
A1C = {"4548-4", "4549-2", "17856-6", "59261-8"}
A1C_SLOPE, A1C_INTERCEPT = 0.09148, 2.152  # the master equation, from mmol/mol to %

Line = tuple[float, float]  # multiply, then add


def unit_key(unit: str) -> str:
    """
    >>> unit_key("[IU] / L"), unit_key("µmol/L")
    ('iu/l', 'umol/l')
    """
    return re.sub(r"[\s\[\]]|\{[^{}]*\}", "", unit.lower()).replace("µ", "u").replace("μ", "u")


def _measure(key: str, loinc: Collection[str]) -> tuple[tuple[str, ...], float] | None:
    top, _, bottom = key.partition("/")
    power = re.fullmatch(r"x?10[*^e](\d\d?)", top)
    over, under = ("", 10.0 ** int(power[1])) if power else UNITS.get(top), UNITS.get(bottom)
    if over is None or under is None:
        return None
    kind, size = over
    masses = [mass for mass, codes in MOLAR_MASSES if set(codes.split()) & set(loinc)]
    if kind == "mol" and len(masses) == 1:
        kind, size = "g", size * masses[0]
    if kind == "eq" and loinc and set(loinc) <= SINGLY_CHARGED:
        kind = "mol"
    return (kind, under[0]), size / under[1]


def conversion(unit: str, wanted: str, loinc: Collection[str] = ()) -> Line | None:
    """`loinc` says what is measured.

    >>> conversion("g/L", "mg/dL"), conversion("mmol/L", "mg/dL"), conversion("mmol/L", "mg/dL", ["2345-7"])
    ((100.0, 0.0), None, (18.0156, 0.0))
    """
    given, target = unit_key(unit), unit_key(wanted)
    if given == target or {given, target} <= set(CELSIUS) or {given, target} <= set(FAHRENHEIT):
        return 1.0, 0.0
    lines: list[tuple[Collection[str], Collection[str], float, float]] = [(CELSIUS, FAHRENHEIT, 1.8, 32.0)]
    lines += [(["mmol/mol"], ["%"], A1C_SLOPE, A1C_INTERCEPT)] if A1C & set(loinc) else []
    for one, other, slope, intercept in lines:
        if given in one and target in other:
            return slope, intercept
        if given in other and target in one:
            return 1 / slope, -intercept / slope
    # In lower case, giga and mega look like gram and milli: G/L counts cells.
    if any(re.match(r"[GTM]/", each) for each in (unit, wanted)):
        return None
    own, other_measure = _measure(given, loinc), _measure(target, loinc)
    if own is None or other_measure is None or own[0] != other_measure[0]:
        return None
    return float(f"{own[1] / other_measure[1]:.12g}"), 0.0
