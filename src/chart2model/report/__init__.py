"""Plots, and the HTML reports that hold them."""
