"""Stage 1: whether a study is worth doing, and how large it must be."""
