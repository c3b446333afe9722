"""Updates a saved model to new patients."""
