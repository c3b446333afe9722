"""Arrays in; estimates with their intervals out."""
