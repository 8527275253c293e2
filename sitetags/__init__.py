"""Tag web pages with keyphrases."""

__version__ = "0.1.0"
