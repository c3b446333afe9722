"""What happens to synthetic patients. Each illness leaves its truth beside the chart."""

import math

from chart2model.simulate.chart import Chart, Day, later
from chart2model.simulate.note_writing import findings, write_note

COMMON = ("back pain", "cold", "reflux", "asthma", "depression", "hypertension")


def everyday_care(chart: Chart) -> None:
    rate = chart.random.gammavariate(2, 0.5) / 365
    day = later(chart.start, chart.random.expovariate(rate + 1e-9))
    while day <= chart.end:
        reason = chart.random.choice(COMMON)
        if chart.chance(0.04):
            chart.visit(day, "inpatient", "pneumonia", reason, nights=chart.random.randint(1, 7))
        else:
            chart.visit(day, "outpatient", reason)
        if chart.chance(0.3):
            history = findings(chart, {("wheezing",): 0.05, ("vomiting",): 0.03, ("cough",): 0.2})
            write_note(chart, day, "Clinic note", history, f"Seen for {reason}.")
        day = later(day, 8 + chart.random.expovariate(rate + 1e-9))


def allergic_reaction(chart: Chart) -> None:
    """Milder reactions are often coded as anaphylaxis, and more so over the years. The notes tell them apart."""
    day, real = chart.some_day(), chart.chance(0.4)

    def by_truth(if_real: float, if_not: float) -> float:
        return if_real if real else if_not

    coded = chart.chance(by_truth(0.8, chart.site.overcoding + 0.015 * (day.year - 2018)))
    setting = "inpatient" if chart.chance(by_truth(0.2, 0.05)) else "emergency"
    codes = ["anaphylaxis" if coded else "allergy", *["urticaria"] * chart.chance(0.3)]
    chart.visit(day, setting, *codes, nights=setting == "inpatient")
    for drug, chance in (("epinephrine", by_truth(0.7, 0.25)), ("diphenhydramine", 0.7)):
        if chart.chance(chance):
            chart.drug(day, drug)
    signs = {
        chart.site.hives: by_truth(0.8, 0.55),
        ("wheezing", "stridor"): by_truth(0.6, 0.12),
        ("hypotension", "syncope"): by_truth(0.4, 0.04),
        ("vomiting",): by_truth(0.3, 0.12),
        ("throat swelling", "tongue swelling"): by_truth(0.45, 0.15),
    }
    verdict = chart.random.choice(("Anaphylaxis.", "Possible anaphylaxis.") if coded else ("Allergic reaction.",))
    write_note(chart, day, "Emergency note", findings(chart, signs), verdict)
    if coded:
        chart.truth["anaphylaxis"] = (day, int(real))


def abdominal_pain(chart: Chart) -> None:
    """Lipase tells true pancreatitis from the rest, when it is measured."""
    day, real = chart.some_day(), chart.chance(0.45)
    coded = chart.chance(0.93 if real else 0.7 * chart.site.overcoding)
    nights = chart.random.randint(2, 8) if chart.chance(0.8 if real else 0.25) else 0
    codes = ["pancreatitis" if coded else "abdominal pain", *["gallstones"] * chart.chance(0.35 if real else 0.1)]
    visit = chart.visit(day, "inpatient" if nights else "emergency", *codes, nights=nights)
    if not nights and chart.chance(0.4):
        chart.procedure(day, "abdominal CT", visit)
    times_the_limit = chart.random.lognormvariate(2.3, 0.8) if real else chart.random.lognormvariate(-0.3, 0.8)
    for after in range(min(nights, 2) + 1) if chart.chance(0.93) else ():
        chart.lab(later(day, after), "lipase", chart.site.lipase_limit * times_the_limit * 0.6**after)
    signs: dict[tuple[str, ...], float] = {
        ("epigastric pain",): 0.85 if real else 0.45,
        ("vomiting",): 0.6 if real else 0.4,
    }
    write_note(chart, day, "Emergency note", findings(chart, signs), "Abdominal pain. Fluids and analgesia.")
    if coded:
        chart.truth["pancreatitis"] = (day, int(real))


def diabetes(chart: Chart) -> None:
    """The hazard of heart disease is constant, and rises with age, male sex, A1c, LDL and smoking."""
    random, onset = chart.random, chart.some_day()
    a1c, ldl, smokes = 6.5 + random.gammavariate(2, 0.7), max(random.gauss(120, 30), 50), chart.chance(0.25)
    log_ratio = (
        0.035 * (chart.age(onset) - 55) + 0.25 * (a1c - 8) + 0.01 * (ldl - 120) + 0.7 * smokes - 0.4 * chart.female
    )
    yearly = 0.04 * math.exp(log_ratio)
    heart_disease = later(onset, 1 + random.expovariate(yearly / 365.25))
    chart.truth["diabetes"] = (onset, yearly)
    day = onset
    while day <= chart.end:
        codes = ["diabetes", *["hyperlipidemia"] * (ldl > 140), *["coronary disease"] * (day > heart_disease)]
        _diabetes_review(chart, day, codes, a1c + random.gauss(0, 0.3), ldl + random.gauss(0, 8), smokes)
        day = later(day, random.randint(150, 400))
    for refill in range(0, min((chart.end - onset).days, random.randint(90, 1500)), 90):
        if chart.chance(0.85):
            chart.drug(later(onset, refill + random.randint(0, 10)), "metformin", 90)
    if heart_disease <= chart.end:
        attack = chart.chance(0.4)
        setting, code = ("inpatient", "heart attack") if attack else ("outpatient", "coronary disease")
        chart.visit(heart_disease, setting, code, nights=4 * attack)
        chart.drug(heart_disease, "atorvastatin", 30)


def _diabetes_review(chart: Chart, day: Day, codes: list[str], a1c: float, ldl: float, smokes: bool) -> None:
    visit = chart.visit(day, "outpatient", *codes)
    for name, value in (("a1c", a1c), ("ldl", ldl)):
        if chart.chance(0.9):
            chart.lab(day, name, value)
    if chart.chance(0.1):
        chart.procedure(day, "electrocardiogram", visit)
    habit = ("Smokes half a pack a day.", "Current smoker.") if smokes else ("Never smoked.", "Does not smoke.")
    pressure = f"BP {chart.random.randint(110, 165)}/{chart.random.randint(65, 95)}."
    history = [chart.random.choice(habit), pressure, *findings(chart, {("chest pain",): 0.04})]
    write_note(chart, day, "Clinic note", history, f"Type 2 diabetes. A1c {a1c:.1f}%.")
