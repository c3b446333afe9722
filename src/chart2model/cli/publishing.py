"""The command that turns a model into the forms that others can use."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from chart2model.cli import options as shared
from chart2model.cli import show
from chart2model.cli.option_groups import design_options, event_options, model_options, reading_options, taking


@taking(model_options, event_options, design_options, reading_options)
def publish(
    model: shared.ModelFile,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    data: Annotated[Path | None, Option(metavar="FILE", help="Patients on whom to measure the point scores.")] = None,
    factor: Annotated[float, Option(help="Multiplies the coefficients into points.")] = 4,
    point: Annotated[str | None, Option(metavar="COL=AMOUNT", help="One Framingham point, such as age=5.")] = None,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Write a calculator, a nomogram, point scores, SQL and a model card."""
    from chart2model import publish

    made = publish(model, out, data, factor=factor, point=point, **options)
    if json:
        show.as_json(made.to_dict())
        return
    print(f"Wrote to {out}: {', '.join(path.name for path in made.files)}.")
    show.bullets(f"No {form}: {reason}." for form, reason in made.left_out.items())
