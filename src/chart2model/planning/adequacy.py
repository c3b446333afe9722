"""Whether a finished study was large enough for its model."""

from collections.abc import Mapping
from functools import partial

from chart2model.errors import StudyError, counted
from chart2model.metrics.metric import Metric
from chart2model.models.rows import Rows
from chart2model.planning import sample_size
from chart2model.planning.sample_size import USUAL_NAGELKERKE
from chart2model.planning.sizing import SampleSize

MODEST_C, HIGHEST_C = 0.7, 0.95  # outside these, the criteria would judge the model and not the sample


def too_small(rows: Rows, parameters: int, performance: Mapping[str, Metric]) -> list[str]:
    """By Riley's two criteria against overfitting, at the validated performance."""
    patients, kind = rows.sampling.patients, rows.target.type
    share = rows.sampling.patients_among(rows.outcome) / patients

    def reached(name: str, least: float, most: float) -> float:
        value = performance[name].estimate if name in performance else least
        return min(value, most) if value > least else least

    if kind == "continuous":
        sized = partial(sample_size.continuous_sample_size, mean=1e9, sd=1, r2=reached("r2", USUAL_NAGELKERKE, 0.9))
    elif kind == "time-to-event":
        c = reached("c_harrell", MODEST_C, HIGHEST_C)
        sized = partial(sample_size.survival_sample_size, rate=share, follow_up=1, horizon=1, c_statistic=c)
    elif rows.target.is_risk:
        c = reached("c_statistic", MODEST_C, HIGHEST_C)
        sized = partial(sample_size.binary_sample_size, prevalence=share, c_statistic=c)
    else:
        return []

    def needed(count: int) -> SampleSize:
        return SampleSize({name: sized(count).criteria[name] for name in ("shrinkage", "optimism")})

    try:
        size = needed(parameters).n
    except StudyError:  # no parameters, or a performance beyond the formulas
        return []
    if size <= patients:
        return []
    return [
        f"The study is too small for {counted(parameters, 'candidate parameter')}: Riley’s criteria ask for about "
        f"{size:,} patients, and it has {patients:,}, which support "
        f"{sample_size.parameters_supported(patients, needed):,}. Use fewer predictors, or more patients."
    ]
