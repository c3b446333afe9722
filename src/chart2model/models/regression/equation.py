"""A linear predictor, written out for a reader to work by hand."""

from chart2model.models.regression.parameters import LinearPredictor


def written_out(equations: dict[str, LinearPredictor]) -> list[str]:
    """There are several, by level, for a multinomial outcome."""
    first = next(iter(equations.values()))
    lines = first.formula()
    if len(equations) > 1:
        lines = ["chance of a level = exp(its L) / (the sum of exp(L) over all levels), with L = 0 for the first"]
    for level, parameters in equations.items():
        lines += ["", f"L{f' for {level}' if level else ''} = {parameters.intercept:.8g}".replace("= -", "= −")]
        for term in parameters.terms:
            for column, coefficient in zip(term.columns, term.coefficients, strict=True):
                factors = (f"[{part}]" if "=" in part else part for part in column.split(" × "))
                lines += [f"    {_signed(coefficient)} × {' × '.join(factors)}"] if coefficient else []
    for name, shape in first.polynomials.items():
        lines += ["", f"{name}* = max({name} {_signed(shape.shift)}, {shape.floor:g}) / {shape.scale:g}"]
    for name, knots in first.knots.items():
        *bends, near, far = knots
        lines.append("")
        for count, knot in enumerate(bends, 1):
            near_cube, far_cube, cube = (f"max({name} {_signed(-place)}, 0)³" for place in (near, far, knot))
            pull = (far - knot) / (far - near)
            cubes = f"{cube} {_signed(-pull)} {near_cube} {_signed(pull - 1)} {far_cube}"
            lines.append(name + "'" * count + f" = ({cubes}) / {(far - knots[0]) ** 2:.8g}")
    return lines


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):.8g}"
