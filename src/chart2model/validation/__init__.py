"""How well a recipe, a saved model or a column of risks performs."""
