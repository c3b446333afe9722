"""Stage 2: the gold standard, from sampling charts to their labels and weights."""
