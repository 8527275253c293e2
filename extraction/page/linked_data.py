"""The names in a page's JSON-LD."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

_NAME = re.compile(r'"(?:name|legalName|alternateName)"\s*:\s*"([^"]{1,100})"')
_OWNER_TYPE = re.compile(r"Organi[sz]ation|Business|WebSite|Corporation|Store|Restaurant|Hotel|Dentist|Agen|Person|NGO")
_MOST_OBJECTS = 20


def stated_names(scripts: list[str]) -> list[str]:
    """The first names of anything, even in JSON that is broken."""
    return [name for script in scripts for name in _NAME.findall(script)[:3]]


def owner_names(scripts: list[str]) -> list[str]:
    """The names of the site and of whoever is behind it. A person comes last, being as often an author."""
    owners = [
        own
        for script in scripts[:_MOST_OBJECTS]
        for own in _objects(script)
        if _OWNER_TYPE.search(str(own.get("@type"))) or "address" in own
    ]
    owners.sort(key=lambda own: own.get("@type") == "Person")
    names = (own.get(key) for own in owners for key in ("name", "alternateName", "legalName"))
    return [name[:100] for name in names if isinstance(name, str)]


def _objects(script: str) -> Iterator[dict[str, Any]]:
    with suppress(ValueError, RecursionError):
        data = msgspec.json.decode(script)
        objects = data.get("@graph", data) if isinstance(data, dict) else data
        yield from (
            own
            for own in (objects if isinstance(objects, list) else [objects])[:_MOST_OBJECTS]
            if isinstance(own, dict)
        )
