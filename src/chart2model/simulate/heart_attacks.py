"""An invented table of patients with a heart attack."""

import numpy as np
import polars as pl

from chart2model.fitting.logistic import expit


def heart_attack_table(size: int, seed: int, first_id: int = 1) -> pl.DataFrame:
    """Risk rises with age and pulse, and steeply as systolic pressure falls below 120. Creatinine has gaps."""
    random = np.random.default_rng(seed)
    age = np.clip(random.normal(63, 12, size), 25, 98).round()
    female = random.random(size) < expit(-1 + 0.03 * (age - 63))
    killip = np.digitize(random.logistic(0.03 * (age - 63), 1), [1.3, 2.7, 3.6])
    systolic = np.clip(random.normal(132 - 6 * killip, 23), 60, 230).round()
    pulse = np.clip(random.normal(75 + 5 * killip, 16), 35, 180).round()
    diabetes = random.random(size) < 0.2
    creatinine = np.exp(random.normal(0.005 * (age - 63) + 0.12 * diabetes - 0.12 * female, 0.25)).round(2)
    log_odds = (
        -3.4
        + 0.06 * (age - 63)
        + 0.04 * np.maximum(120 - systolic, 0)
        + 0.018 * (pulse - 75)
        + 0.6 * killip
        + 0.2 * female
        + 0.35 * diabetes
        + 0.7 * (creatinine - 1)
    )
    return pl.DataFrame(
        {
            "id": [f"S{number:06}" for number in range(first_id, first_id + size)],
            "hospital": random.choice(["North", "South", "East", "West"], size),
            "age": age.astype(int),
            "sex": np.where(female, "female", "male"),
            "systolic": systolic.astype(int),
            "pulse": pulse.astype(int),
            "killip": np.array(["I", "II", "III", "IV"])[killip],
            "diabetes": np.where(diabetes, "yes", "no"),
            "creatinine": pl.Series(np.where(random.random(size) < 0.04, np.nan, creatinine), nan_to_null=True),
            "died": np.where(random.random(size) < expit(log_odds), "yes", "no"),
        }
    )
