"""Flags from declared options."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Container
from dataclasses import fields
from typing import Any

from extraction.options import Options, flag_name, switch

CATEGORIES_HELP = "naics, iab, nace or your own file; or auto[:N], for the list's own segments"
_SEEM_TO_ADD_UP = ("categories", "exclude", "retry")


class Once(Action):
    """For a flag whose second use would seem to add to the first, and would replace it."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} can be given only once, as {flag} {self.metavar}")
        setattr(namespace, self.dest, value)


def add_flags(parser: ArgumentParser, options: type[Options], *, without: Container[str] = ()) -> None:
    """Add a flag for each option, in a group titled by the class's docstring. Read them with `from_values`."""
    group = parser.add_argument_group(options.__doc__)
    for declared in fields(options):
        if declared.name in without:
            continue
        flag, about = flag_name(declared.name), declared.metadata["help"]
        if declared.metadata["parse"] is switch:
            group.add_argument(flag, action="store_true", help=about)
        else:
            default = "" if declared.default in (None, ()) else f" (default: {declared.default})"
            action = Once if declared.name in _SEEM_TO_ADD_UP else "store"
            group.add_argument(flag, action=action, metavar=declared.metadata["metavar"], help=about + default)
