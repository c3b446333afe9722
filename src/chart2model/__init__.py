"""From health records and notes to a validated clinical phenotype or risk model."""

from typing import TYPE_CHECKING

from chart2model.errors import UserError
from chart2model.exports import lazily
from chart2model.version import __version__

if TYPE_CHECKING:
    from chart2model.features.mining import mine_concepts
    from chart2model.metrics.arrays import c_harrell, c_statistic
    from chart2model.metrics.corrections import correct
    from chart2model.metrics.evaluation import Evaluation
    from chart2model.metrics.metric import Metric
    from chart2model.models.column import SparseBlock
    from chart2model.models.model import Model
    from chart2model.models.model_file import load_model, save_model
    from chart2model.models.scoring import predict
    from chart2model.planning.calculator import sample_size
    from chart2model.records.cache import clear_cache
    from chart2model.records.opening import open_records
    from chart2model.report.pages import report_html, write_report
    from chart2model.report.publishing.folder import Publication, publish
    from chart2model.report.timeline_page import write_timelines
    from chart2model.simulate.hospital import simulate_hospital
    from chart2model.study.demo import demo
    from chart2model.study.draft import init
    from chart2model.study.estimators import RecipeClassifier, RecipeRegressor, RecipeSurvival
    from chart2model.study.planning import plan_study
    from chart2model.study.records_features import build_study_features
    from chart2model.study.results import Results
    from chart2model.study.review import export_review, import_review, review_labels, review_status
    from chart2model.study.review_sample import sample_charts
    from chart2model.study.run import run
    from chart2model.study.unlabelled import run_without_labels
    from chart2model.tables.settings import ReadSettings
    from chart2model.validation.external import evaluate, validate
    from chart2model.validation.extraction import compare
    from chart2model.validation.pooled_files import pool_results
    from chart2model.validation.topics.monitoring import provider_ratios
    from chart2model.validation.updating import Updated, update
    from chart2model.web.server import serve_review

_HOMES = {
    "report_html": "report.pages",
    "Publication": "report.publishing.folder",
    "publish": "report.publishing.folder",
    "import_review": "study.review",
    "export_review": "study.review",
    "review_labels": "study.review",
    "review_status": "study.review",
    "serve_review": "web.server",
    "sample_charts": "study.review_sample",
    "sample_size": "planning.calculator",
    "plan_study": "study.planning",
    "RecipeSurvival": "study.estimators",
    "RecipeRegressor": "study.estimators",
    "RecipeClassifier": "study.estimators",
    "run_without_labels": "study.unlabelled",
    "SparseBlock": "models.column",
    "c_harrell": "metrics.arrays",
    "save_model": "models.model_file",
    "correct": "metrics.corrections",
    "provider_ratios": "validation.topics.monitoring",
    "pool_results": "validation.pooled_files",
    "compare": "validation.extraction",
    "Updated": "validation.updating",
    "update": "validation.updating",
    "simulate_hospital": "simulate.hospital",
    "mine_concepts": "features.mining",
    "clear_cache": "records.cache",
    "open_records": "records.opening",
    "build_study_features": "study.records_features",
    "text": "",
    "write_timelines": "report.timeline_page",
    "c_statistic": "metrics.arrays",
    "Evaluation": "metrics.evaluation",
    "Metric": "metrics.metric",
    "Model": "models.model",
    "load_model": "models.model_file",
    "predict": "models.scoring",
    "write_report": "report.pages",
    "demo": "study.demo",
    "init": "study.draft",
    "Results": "study.results",
    "run": "study.run",
    "ReadSettings": "tables.settings",
    "evaluate": "validation.external",
    "validate": "validation.external",
}

__all__ = [
    "Evaluation",
    "Metric",
    "Model",
    "Publication",
    "ReadSettings",
    "RecipeClassifier",
    "RecipeRegressor",
    "RecipeSurvival",
    "Results",
    "SparseBlock",
    "Updated",
    "UserError",
    "__version__",
    "build_study_features",
    "c_harrell",
    "c_statistic",
    "clear_cache",
    "compare",
    "correct",
    "demo",
    "evaluate",
    "export_review",
    "import_review",
    "init",
    "load_model",
    "mine_concepts",
    "open_records",
    "plan_study",
    "pool_results",
    "predict",
    "provider_ratios",
    "publish",
    "report_html",
    "review_labels",
    "review_status",
    "run",
    "run_without_labels",
    "sample_charts",
    "sample_size",
    "save_model",
    "serve_review",
    "simulate_hospital",
    "update",
    "validate",
    "write_report",
    "write_timelines",
]


__getattr__ = lazily(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
