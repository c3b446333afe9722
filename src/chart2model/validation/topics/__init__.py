"""Further questions about a set of predictions. Each answer is a `Topic`."""
