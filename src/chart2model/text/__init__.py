"""Notes in; mentions, measurements, risk factors and timelines out."""

from typing import TYPE_CHECKING

from chart2model.exports import lazily

if TYPE_CHECKING:
    from chart2model.text.assertion import Assertion, assess
    from chart2model.text.measuring.pipeline import find_dates, find_measurements
    from chart2model.text.mentions import find_mentions, write_mentions
    from chart2model.text.risk.pipeline import risk_factors, write_risk_factors
    from chart2model.text.risk.tagger import Tagger, load_tagger
    from chart2model.text.risk.timeline import Timelines, timeline
    from chart2model.text.risk.training import Training, train
    from chart2model.text.scoring.gold import read_gold
    from chart2model.text.scoring.job import score
    from chart2model.text.scoring.scores import Scores
    from chart2model.text.suggestions import suggest

_HOMES = {
    "Assertion": "assertion",
    "assess": "assertion",
    "find_mentions": "mentions",
    "write_mentions": "mentions",
    "find_measurements": "measuring.pipeline",
    "find_dates": "measuring.pipeline",
    "risk_factors": "risk.pipeline",
    "write_risk_factors": "risk.pipeline",
    "score": "scoring.job",
    "Scores": "scoring.scores",
    "read_gold": "scoring.gold",
    "train": "risk.training",
    "Training": "risk.training",
    "load_tagger": "risk.tagger",
    "Tagger": "risk.tagger",
    "timeline": "risk.timeline",
    "Timelines": "risk.timeline",
    "suggest": "suggestions",
}

__all__ = [
    "Assertion",
    "Scores",
    "Tagger",
    "Timelines",
    "Training",
    "assess",
    "find_dates",
    "find_measurements",
    "find_mentions",
    "load_tagger",
    "read_gold",
    "risk_factors",
    "score",
    "suggest",
    "timeline",
    "train",
    "write_mentions",
    "write_risk_factors",
]
__getattr__ = lazily(__name__, _HOMES)
