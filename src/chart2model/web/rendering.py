"""Pages. Whatever goes into one is escaped."""

from pathlib import Path
from typing import Any

from starlette.responses import HTMLResponse, Response

from chart2model.records.cache import fingerprint
from chart2model.report.templating import templates_of

QUEUES = {
    "review": "Review",
    "first": "Review",
    "second": "Review",
    "practice": "Practice",
    "key": "Reference answer",
    "check": "Clinician’s check",
    "adjudication": "Adjudication",
}
# Scripts and styles may be cached, so their address changes when they do.
STATIC_FOLDER = Path(__file__).with_name("static")
STATIC = f"/static/{fingerprint(sorted(STATIC_FOLDER.iterdir()))}"
TEMPLATES = templates_of("chart2model.web")
TEMPLATES.globals |= {"queues": QUEUES, "static": STATIC}
TEMPLATES.filters["show"] = lambda value, spec: "–" if value is None else format(value, spec).replace("-", "−")


def render(template: str, status: int, **context: Any) -> Response:
    return HTMLResponse(TEMPLATES.get_template(template).render(context), status)
