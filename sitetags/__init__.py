"""Tag web pages with keyphrases.

>>> from sitetags import Tagger
>>> record = Tagger(method="fast").tag("<title>Wrought iron gates</title>", url="https://forge.example/")
>>> record.keyphrases[0].text
'Wrought iron gates'
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from extraction.errors import SitetagsError
    from extraction.record import Keyphrase, Record
    from sitetags.addon import Addon
    from sitetags.tagger import Tagger

__version__ = "0.1.0"
__all__ = ["Addon", "Keyphrase", "Record", "SitetagsError", "Tagger"]

_HOMES = {
    "Addon": "sitetags.addon",
    "Keyphrase": "extraction.record",
    "Record": "extraction.record",
    "SitetagsError": "extraction.errors",
    "Tagger": "sitetags.tagger",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command starts quickly and Tagger never loads Scrapy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'sitetags' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
