"""A model in the forms that others can use: a calculator, a nomogram, points, SQL and a model card."""
