"""Pages. Whatever goes into one is escaped."""

from typing import Any

import jinja2
from starlette.responses import HTMLResponse, Response

QUEUES = {
    "review": "Review",
    "first": "Review",
    "second": "Review",
    "practice": "Practice",
    "key": "Reference answer",
    "check": "Clinician’s check",
    "adjudication": "Adjudication",
}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("chart2model.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals["queues"] = QUEUES
TEMPLATES.filters["show"] = lambda value, spec: "–" if value is None else format(value, spec).replace("-", "−")


def render(template: str, status: int, **context: Any) -> Response:
    return HTMLResponse(TEMPLATES.get_template(template).render(context), status)
