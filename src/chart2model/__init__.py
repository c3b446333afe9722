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
    "mine_concepts": "features.mining",
    "c_harrell": "metrics.arrays",
    "c_statistic": "metrics.arrays",
    "correct": "metrics.corrections",
    "Evaluation": "metrics.evaluation",
    "Metric": "metrics.metric",
    "SparseBlock": "models.column",
    "Model": "models.model",
    "load_model": "models.model_file",
    "save_model": "models.model_file",
    "predict": "models.scoring",
    "sample_size": "planning.calculator",
    "clear_cache": "records.cache",
    "open_records": "records.opening",
    "report_html": "report.pages",
    "write_report": "report.pages",
    "Publication": "report.publishing.folder",
    "publish": "report.publishing.folder",
    "write_timelines": "report.timeline_page",
    "simulate_hospital": "simulate.hospital",
    "demo": "study.demo",
    "init": "study.draft",
    "RecipeClassifier": "study.estimators",
    "RecipeRegressor": "study.estimators",
    "RecipeSurvival": "study.estimators",
    "plan_study": "study.planning",
    "build_study_features": "study.records_features",
    "Results": "study.results",
    "export_review": "study.review",
    "import_review": "study.review",
    "review_labels": "study.review",
    "review_status": "study.review",
    "sample_charts": "study.review_sample",
    "run": "study.run",
    "run_without_labels": "study.unlabelled",
    "ReadSettings": "tables.settings",
    "evaluate": "validation.external",
    "validate": "validation.external",
    "compare": "validation.extraction",
    "pool_results": "validation.pooled_files",
    "provider_ratios": "validation.topics.monitoring",
    "Updated": "validation.updating",
    "update": "validation.updating",
    "serve_review": "web.server",
    "text": "",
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
