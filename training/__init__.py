"""Rebuilds every shipped model and table."""
