"""A model as one SELECT statement."""

import re
from collections import defaultdict
from collections.abc import Iterator

from chart2model.models.model import Model
from chart2model.models.predictors import UNBOUNDED, Category, Number
from chart2model.models.scoring import prediction_names
from chart2model.report.publishing.program import Expression, NotPossible, Program
from chart2model.report.publishing.scope import Scope
from chart2model.report.publishing.translation import predictions
from chart2model.tables.labels import TRUTH, is_yes_or_no, label_key

# SQLite's parser and PostgreSQL's rows go little further.
DEEPEST, MOST_STEPS, MOST_CHARACTERS = 14, 1200, 900_000
MOST_INLINED = 1500
HEADING = """\
-- Replace "patients", once below, with your table. Each of its rows comes back, with the prediction.
-- NULL is a missing value. The prediction is NULL if a category is unknown or a number is not one.
-- outside_range is 1 where a number lies outside what the model has seen, as it may in other units.
"""


def as_sql(model: Model) -> str:
    scope = Scope.of(model)
    outputs = dict(zip(prediction_names(model.outcome), predictions(model, scope), strict=True))
    if len(scope.program.steps) > MOST_STEPS:
        raise NotPossible("the model is too large for one query")
    names = {name: f"c2m_{name}" for name in (*map(str, scope.values.values()), *dict(scope.program.steps))}
    stages, stage_of = defaultdict[int, list[str]](list), dict.fromkeys(map(str, scope.values.values()), 0)
    for name, expression in scope.program.steps:
        stage_of[name] = 1 + max((stage_of[each] for each in _names_in(expression)), default=0)
        stages[stage_of[name]].append(f"{_written(expression, names)} AS {names[name]}")
    # Columns are qualified, since SQLite would take an unknown name in double quotes for a text.
    columns = [(f"p.{_identifier(each.name)}", each) for each in model.predictors]
    inputs = [f"{_read(column, each)} AS c2m_x{place}" for place, (column, each) in enumerate(columns)]
    checks = [_is_usable(column, each) for column, each in columns] or ["1 = 1"]
    outside = [
        f"{_read(column, each)} NOT BETWEEN {each.range[0]!r} AND {each.range[1]!r}"
        for column, each in columns
        if isinstance(each, Number) and each.range != UNBOUNDED
    ] or ["1 = 0"]
    inputs += [
        f"CASE WHEN {' AND '.join(checks)} THEN 1 ELSE 0 END AS c2m_usable",
        f"CASE WHEN {' OR '.join(outside)} THEN 1 ELSE 0 END AS outside_range",
    ]
    selects = [_select("p.*", inputs, "patients AS p")]
    selects += [_select("*", stages[stage], f"stage{stage - 1}") for stage in sorted(stages)]
    last = [
        f"CASE WHEN c2m_usable = 1 THEN CAST({_written(value, names)} AS DOUBLE PRECISION) END AS {_identifier(name)}"
        for name, value in outputs.items()
    ]
    kind = "AS MATERIALIZED" if len(outputs) * _size_if_inlined(scope.program) > MOST_INLINED else "AS"
    common = ",\n".join(f"stage{stage} {kind} (\n{select}\n)" for stage, select in enumerate(selects))
    text = f"{HEADING}WITH {common}\n{_select('*', last, f'stage{len(selects) - 1}')}\n"
    if len(text) > MOST_CHARACTERS:
        raise NotPossible("the model is too large for one query")
    return text


def _size_if_inlined(program: Program) -> int:
    """A database copies a step into each place that uses it, unless told not to."""
    sizes = defaultdict[str, int](lambda: 1)
    for name, expression in program.steps:
        sizes[name] = sum(sizes[each] for each in _names_in(expression))
    return max(sizes.values(), default=0)


def _select(kept: str, added: list[str], source: str) -> str:
    return "  SELECT " + ",\n    ".join([kept, *added]) + f"\n  FROM {source}"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    if "\0" in text or re.search(r"\\('|$)", text):  # some warehouses would read on past the quotation mark
        raise NotPossible("a category's label would not stay text in every database. Rename it")
    return "'" + text.replace("'", "''") + "'"


def _read(column: str, predictor: Number | Category) -> str:
    if isinstance(predictor, Number):
        return f"CAST({column} AS DOUBLE PRECISION)"
    text = f"LOWER(TRIM(CAST({column} AS VARCHAR(1000))))"
    cases = (
        f"WHEN {text} IN ({', '.join(_spellings(level, predictor))}) THEN {place}"
        for place, level in enumerate(predictor.levels)
    )
    return f"CASE {' '.join(cases)} WHEN {text} <> '' THEN -1 END"


def _spellings(level: str, predictor: Category) -> list[str]:
    """The database lowers them, since each has its own idea of a capital letter."""
    keys = [label_key(level)]
    if is_yes_or_no(predictor.levels):
        keys = [key for key, truth in TRUTH.items() if truth == TRUTH[keys[0]]]
    keys += [f"{key}.0" for key in keys if key.removeprefix("-").isdecimal()]
    as_given = [] if level.lower() in keys and level.isascii() else [f"LOWER({_literal(level)})"]
    return [*(_literal(key) for key in keys), *as_given]


def _is_usable(column: str, predictor: Number | Category) -> str:
    value = _read(column, predictor)
    # SQLite casts any text to 0, and in PostgreSQL NaN equals itself and is above every number.
    valid = f"({value} = {column} AND ABS({value}) < 1e300)" if isinstance(predictor, Number) else f"{value} >= 0"
    return valid if predictor.required else f"({value} IS NULL OR {valid})"


def _names_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, list):
        for argument in expression[1:]:
            yield from _names_in(argument)


def _written(expression: Expression, names: dict[str, str], depth: int = 0) -> str:
    if not isinstance(expression, list):
        return names[expression] if isinstance(expression, str) else repr(float(expression))
    if depth > DEEPEST:
        raise NotPossible("its trees are too deep for one query")
    operation, arguments = expression[0], [_written(each, names, depth + 1) for each in expression[1:]]
    if operation == "if":
        return "CASE WHEN {} THEN {} ELSE {} END".format(*arguments)
    if operation == "missing":
        return f"{arguments[0]} IS NULL"
    if operation.isalpha():
        return f"{operation.upper()}({', '.join(arguments)})"
    return f"({f' {operation} '.join(arguments)})"
