"""Methods that tune themselves: penalised regression, trees, networks, the Super Learner and PheNorm."""
