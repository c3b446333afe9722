"""Notes in; mentions, measurements and risk factors out."""
