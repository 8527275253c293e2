"""Names as text: their legal forms, which spellings are one name, and how like a domain a name is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

from anyascii import anyascii

from extraction.identity import host_of, registrable_domain, site_name

_LEGAL_FORMS = (
    r"inc|incorporated|l\.?l\.?[cp]|p?llc|l\.?p|(?:pty|pvt|pte|private)\.? l(?:imi)?te?d|lt?da|ltd|limited|plc|p\.?c"
    r"|pty|pvt|corp|(?<![&+] )(?<!and )(?<!, )co(?:\.?,?ltd)?"
    r"|g?gmbh(?: [&+] co\.? kg)?|kg|ohg|gbr|ug|e\. ?[vk]|[bn]\.?v|s\.?a\.?s|s\.?a\.?r\.?l|s\.?r\.?[lo]|s\.r\.o"
    r"|(?-i:AG|AB|AS|SE|S\.?[AL]|SpA)|s\.[al]|n\.a|s\.p\.a|sp\.? z o\.? ?o|a/s|aps|oyj?|kft|zrt|ltd\.? şti|a\.ş|е?оод"
    r"|a\.s|s\.a\.c|d\.o\.o|(?-i:SIA|UAB|OÜ|Bt)|sdn\.? bhd|ges\.?m\.?b\.?h|[aα]\.[eε]"
)
_LEGAL_ENDING = re.compile(rf"(?=[, ])(?:[, ]++(?:{_LEGAL_FORMS})\.?){{1,3}}$", re.IGNORECASE)
_LEGAL_FORM = re.compile(
    r"^(?:ООО|[ЗОП]?АО|ТОВ|ИП|PT\.|CV\.|UAB|SIA) "
    r"|株式会社|有限会社|合同会社|(?:股份)?有限(?:责任)?公司"
    r"|[(（][株주][)）]|㈜|주식회사|^บริษัท|จำกัด$"
)
_IN_QUOTES = re.compile(r'[«„“"]([^«»„“”"]+)[»“”"]?')
_TRIMMINGS = re.compile(r"^(?:the|www) | (?:co|corp|corporation|company|group|holdings|com)$| and\b")
_WORD = re.compile(r"[a-z0-9]+")
_SPELLED_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_SYLLABLE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LINKS = frozenset({"of", "and", "the", "for", "de", "la", "du", "des", "und", "fur"})
_HOSTED = re.compile(
    r"\.(?:wordpress|jimdo|jimdofree|tumblr|weebly|over-blog|livejournal|ucoz|substack|sourceforge|squarespace|typepad|webs)$"
)
_MAIN_SUBDOMAIN = re.compile(
    r"(?:www?\d*|m|[a-z]{2}(?:-[a-z]{2})?|usa|web|home|about|corporate|global|shop|store|app|blog|forums?|support)"
    r"\.[^.]+"
)
# What owners add to a name to get a domain that is free.
_DOMAIN_START = re.compile(r"^(?:the|my|go|get|try|use|shop|visit|join|weare|team)(?=...)")
_DOMAIN_END = re.compile(
    r"(?<=...)(?:inc|llc|llp|ltd|corp|co|group|gmbh|usa|us|uk|online|net|web|app|hq|global|intl|shop|store|home)$"
)


def without_legal_form(name: str) -> str:
    bare = _LEGAL_FORM.sub("", _LEGAL_ENDING.sub("", name)).strip()
    return (quoted[1] if (quoted := _IN_QUOTES.fullmatch(bare)) else bare) or name


def has_legal_prefix(name: str) -> bool:
    return not name.isascii() and bool(_LEGAL_FORM.match(name))


@lru_cache(256)
def latin_words(name: str) -> tuple[str, ...]:
    """In small ASCII letters, as a domain would have them. Each Chinese character is a word."""
    if not name.isascii():
        name = _SYLLABLE.sub(" ", anyascii(name.replace("®", "").replace("™", "")))
    return tuple(_WORD.findall(name.lower().replace("'", "")))


@lru_cache(256)
def core_name(name: str) -> str:
    """What "Acme" and "The Acme Co." share."""
    return _TRIMMINGS.sub("", " ".join(latin_words(without_legal_form(name)))).replace(" ", "")


def initials(name: str) -> str:
    """Empty for a name of under three words, whose initials could stand for anything."""
    letters = "".join(word[0] for word in latin_words(name) if word not in _LINKS)
    return letters if len(letters) > 2 else ""


class Domain:
    """The name that a site's address hints at."""

    def __init__(self, url: str | None, *, by_subdomain: bool = False) -> None:
        name = site_name(url)
        domain = name if by_subdomain or _HOSTED.search(name) else name and registrable_domain(host_of(url))
        self.is_branch = "." in name and domain != name and not _MAIN_SUBDOMAIN.fullmatch(name)
        self._label = "".join(latin_words(domain.partition(".")[0]))
        labels = {self._label, _DOMAIN_START.sub("", self._label)}
        self.spellings = {*labels, *(_DOMAIN_END.sub("", label) for label in labels), "".join(latin_words(domain))}

    def is_spelled_by(self, name: str) -> bool:
        return bool(self._label) and not self.spellings.isdisjoint([core_name(name), "".join(latin_words(name))])

    def spellings_in(self, text: str) -> Iterator[str]:
        """Each run of words that opens with a capital and spells the domain."""
        openings = {spelling[:2] for spelling in self.spellings}
        for letter in sorted({spelling[0].upper() for spelling in self.spellings if spelling}):
            for run in dict.fromkeys(re.findall(rf"{letter}(?<!\w.).{{0,60}}", text)[:40]):
                if run[:2].isalpha() and run[:2].isascii() and run[:2].lower() not in openings:
                    continue  # Only to save time.
                joined = ""
                for word in _SPELLED_WORD.finditer(run):
                    joined += "".join(latin_words(word[0]))
                    if joined in self.spellings and not word[0].endswith(("'s", "’s")):
                        yield run[: word.end()]
                    if not any(spelling.startswith(joined) for spelling in self.spellings):
                        break

    def likeness(self, name: str) -> float:
        """From 0 to 1. It forgives what transliteration and shortening do."""
        if self.is_spelled_by(name):
            return 1
        words = latin_words(name)
        if name[0].isupper() and len(words) < 5 and not self.spellings.isdisjoint(accumulate(words)):
            return 0.95  # "Acme Tools" on acme.com.
        endings = ("".join(words[start:]) for start in range(1, len(words)))
        if len(words) < 5 and not self.spellings.isdisjoint(endings) and not any(map(str.islower, name.split())):
            return 0.9  # "Institut Curie" on curie.fr.
        if 1 < len(words) < 9 and any(_shortens(spelling, *words) for spelling in self.spellings):
            return 0.8
        own, pairs = set(pairwise("".join(words))), set(pairwise(self._label))
        shared = len(own & pairs)
        return (shared / (len(pairs) or 1)) ** 2 * (0.3 + 0.7 * shared / (len(own) or 1))


@lru_cache(1024)
def _shortens(label: str, *words: str) -> bool:
    """Whether a label is the words' beginnings, as "nwr" and "northwrail" are of "North West Railings"."""
    if not words:
        return not label
    for cut in range(words[0] not in _LINKS, len(words[0]) + 1):
        if not label.startswith(words[0][:cut]):
            break
        if _shortens(label[cut:], *words[1:]):
            return True
    return False
