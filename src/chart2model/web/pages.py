"""What each address does."""

import json
from typing import Any, cast, get_args

from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, Response

from chart2model.errors import UserError
from chart2model.review import accounts, changes, tasks
from chart2model.review.form import Answer
from chart2model.review.quality import Status
from chart2model.web.guard import Visit, go, status_of

LATEST_SHOWN = 200


class Saving(BaseModel):
    answer: Answer
    revision: int
    basis: str
    final: bool = False


class Time(BaseModel):
    seconds: float = Field(ge=0, le=600)


def sign_in(visit: Visit) -> Response:
    if visit.request.method != "POST":
        return go("/") if visit.signed_in else visit.page("sign_in.html", error=None, name="")
    try:
        visit.token = accounts.sign_in(visit.store, visit.field("name").strip(), visit.field("password"))
    except UserError as error:
        return visit.page("sign_in.html", status_of(error), error=error, name=visit.field("name"))
    return go("/")


def join(visit: Visit) -> Response:
    token, visit.signed_in = visit.request.path_params["token"], None
    name = accounts.invited(visit.store, token)
    if visit.request.method != "POST":
        return visit.page("join.html", error=None, name=name)
    try:
        if visit.field("password") != visit.field("again"):
            raise UserError("The two passwords differ.")
        visit.token = accounts.accept(visit.store, token, visit.field("name").strip(), visit.field("password"))
    except UserError as error:
        return visit.page("join.html", status_of(error), error=error, name=name)
    return go("/")


def sign_out(visit: Visit) -> Response:
    accounts.sign_out(visit.store, visit.token, visit.account.name)
    return go("/sign-in")


def home(visit: Visit) -> Response:
    store, account = visit.store, visit.account
    own = tasks.own_tasks(store, account)
    return visit.page(
        "home.html",
        form=store.form,
        waiting={queue: len(found) for queue, found in tasks.waiting_for(store, account).items()},
        disputes=tasks.disputes(store, account) if account.adjudicates else [],
        unfinished=[task for task in own if not task["label"]],
        finished=[task for task in own if task["label"]],
        latest=LATEST_SHOWN,
    )


def take_next(visit: Visit) -> Response:
    store, account, queue = visit.store, visit.account, visit.field("queue")
    if queue == "adjudication" and account.adjudicates:
        waiting = [each["chart"] for each in tasks.disputes(store, account)]
        chart = next((each for each in waiting if visit.field("chart") in ("", str(each))), None)
        task = chart and tasks.take_dispute(store, account, chart)
    else:
        task = tasks.take_next(store, account, queue)
    return go(f"/task/{task}" if task else "/")


def chart(visit: Visit) -> Response:
    task = tasks.own_task(visit.store, visit.account, visit.request.path_params["task"])
    return visit.page(
        "chart.html", task=task["id"], chart=task["chart"], queue=tasks.queue_of(task), form=visit.store.form
    )


def read_task(visit: Visit) -> Response:
    state, document = tasks.open_task(visit.store, visit.account, visit.request.path_params["task"])
    return Response(b'{"task":%b,"chart":%b}' % (json.dumps(state).encode(), document), media_type="application/json")


def _sent(visit: Visit, kind: type[BaseModel]) -> Any:
    try:
        return kind.model_validate_json(visit.body)
    except ValidationError:  # its message would quote the chart
        raise UserError("That answer cannot be saved. Shorten the comment, or remove some quotations.") from None


def save_task(visit: Visit) -> Response:
    sent, number = _sent(visit, Saving), visit.request.path_params["task"]
    return JSONResponse(
        tasks.save(visit.store, visit.account, number, sent.answer, sent.revision, sent.basis, sent.final)
    )


def add_time(visit: Visit) -> Response:
    tasks.add_time(visit.store, visit.account, visit.request.path_params["task"], _sent(visit, Time).seconds)
    return JSONResponse({})


def progress(visit: Visit) -> Response:
    return visit.page("progress.html", about=Status(visit.store))


def decide(visit: Visit) -> Response:
    if visit.field("decision") in get_args(changes.Decision):
        changes.decide(visit.store, cast(changes.Decision, visit.field("decision")), visit.account.name)
    return go("/progress")


def people(visit: Visit) -> Response:
    store, lead, link = visit.store, visit.account.name, None
    name, action = visit.field("name").strip(), visit.field("action") if visit.request.method == "POST" else ""
    if action in ("add", "reset", "close") and name.lower() == lead.lower():
        raise UserError("Your own account is changed by another lead, or with: chart2model review invite")
    if action == "add" and store.value("SELECT 1 FROM accounts WHERE name = ?", name):
        raise UserError("That name has an account already. Choose another, or give them a new link.")
    if action in ("add", "reset"):
        link = f"{visit.request.base_url}join/{accounts.invite(store, name, visit.field('role'), lead)}"
    elif action in ("close", "release"):
        (accounts.close_account if action == "close" else accounts.release)(store, name, lead)
        return go("/people")
    return visit.page("people.html", people=accounts.everyone(store), link=link, invited=name)
