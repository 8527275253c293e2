"""What a site calls itself: each place that may state its name has a vote, and so has its domain."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import log1p

import regex
from anyascii import anyascii

from extraction.page import Page, Zone
from extraction.text.languages import boilerplate_anywhere
from extraction.text.names import Domain, core_name, has_legal_prefix, initials, latin_words, without_legal_form

_OPENING_FRAGMENTS = 60
_FOOTER = Zone.FOOTER.value
_DIVIDER = re.compile(
    r"[|｜│•·⋆›►—―–：【】()（）\n]| »|::|--|[:;?] |! (?=\S+ )| [-~/>*_«l]+ "
    r"|(?<=[^\x00-\u2e7f])[-_，、／ ]|[-_](?=[^\x00-\u2e7f])"  # Beside Chinese or Japanese, no spaces are needed.
)
_QUOTED = re.compile(r"[«„“\"「]([^«»„“”\"「」]{2,40})[»“”\"」]")
_COPYRIGHT = re.compile(r"©|\bcopyright\b|\(c\)", re.IGNORECASE)
_RIGHTS = (
    r"(?:all|alle|tous|todos|tutti|wszelkie|все) (?:ri|re|dr|los|os|i |pr|пр)|derechos|powered|privacy|版[权權]所有"
    r"|\b(?:(?:design(?:ed)?|developed|created|hosted|website|site) by|is a (?:registered )?trademark|sitemap|terms)"
)
_HOLDER = re.compile(
    r"(?:\(c\)|\W|\d{4}|\d\d\b|copyright|by\b|(?-i:par|por|door)\b|版[权權]所有|present\b|all rights reserved)*+"
    rf"(?!{_RIGHTS})(.{{2,70}}?)"
    rf"(?:[|©•·–—(]|(?<!\b\w)(?<!\b(?:St|Dr|Co|Sp))[.,] | - |\W*(?:(?:19|20)\d\d|{_RIGHTS})|$)",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"(?:(?:welcome to )?(?:the )?(?:official )?(?:home ?page|home|(?:web ?)?site) (?:of|for)"
    r"|welcome to|logo(?: of| for| de)?"
    r"|(?:herzlich )?willkommen(?: bei| im| auf)?|bienvenidos?(?: a)?|welkom(?: bij| op)?"
    r"|bienvenue(?: chez| sur(?: le site(?: de| du)?)?| à)?|velkommen til|välkommen till|tervetuloa|witamy(?: w)?"
    r"|benvenut[io](?: a| su)?|(?:go|back|return) to|site officiel(?: de| du)?|официальный сайт|startseite|accueil"
    r"|главная(?: страница)?)(?: |$)|(?:https?://)?www\.|https?://"
    r"|(?:welcome|ind(?:ex|ice)|top|about us|log ?[io]n|sign in|untitled(?: document)?|document|in[ií]cio|strona główna"
    r"|hjem|page d.accueil|bem-vind[oa]s?|an? .* company|default|my ?site|site name|начало|новости|на главную"
    r"|hoş geldiniz|aktualności|hlavní stránka|úvod|acasă|etusivu|forside|startsida|meine homepage"
    r"|ようこそ|ホーム|トップ(?:ページ)?)$",  # But "Top Gear" is a name.
    re.IGNORECASE,
)
_AFTERWORD = re.compile(
    r"(?:^|['’]s (?=home|web)|[ _-])(?:(?:official|corporate|worldwide|global) site"
    r"|(?:official |company |corporate |main )?(?:logo|(?:home|landing) ?page|web ?site))\b.*"
    r"| an? .* company$|, (?:an?|the|your|de|le|la|el|il|uw|ihre?|votre|tu|su) .*"
    r"|(?<!funeral)(?<!nursing)(?<! care)(?<! at) home$|官网|官方网站|(?:网站)?首页|首頁|公式(?:サイト)?|[®™℠]"
    r"| (?:resmi (?:web )?sitesi|hivatalos (?:honlapja|oldala))$"
    r"|の?ホームページ.*|^欢迎(?:访问|光临|来到)|에 오신 것을.*",
    re.IGNORECASE,
)
_NO_NAME = re.compile(r"_|^[a-z]+(?:-[a-z]+){2,}$|\.(?:png|jpe?g|gif|svg|webp|html?)$|^[\d\W]{7,}$|^(?:19|20)\d\d$")
_ORNAMENT = regex.compile(r"^(?:[ \p{So},.:*/!《-]|[«»\[] )+|(?:(?!°)[ \p{So},.:*/!》-]|(?<= )\])+$")
_COINED = re.compile(r"[A-Z]{2,7}\b|\w*[a-z][A-Z]")
_SLOGAN_SIGNS = ("の", "を", "なら", "から", "的", "?", "？")
_ADDRESS = re.compile(r"\w\.[a-z]{2,}$")


class Brand:
    def __init__(self, page: Page) -> None:
        domain = Domain(page.url)
        if domain.is_branch:
            own = Domain(page.url, by_subdomain=True)
            # "PlanetQuest" and "CILD" are names, and "Careers" is only a part of its owner's site.
            if any(own.is_spelled_by(name) and _COINED.match(name) for _, name in _mentions(page)):
                domain = own
        self.name = _elect(page, domain)
        self._core = core_name(self.name or "")
        # "Candles" is no name on candles.com, if Wick & Co runs that.
        from_domain = domain.spellings if self.name and domain.likeness(self.name) > 0.3 else ()
        self._spellings = {self._core, initials(self.name or ""), *from_domain} - {""}
        self._first_letters = {"t", *(spelling[0] for spelling in self._spellings)}

    def is_name(self, phrase: str) -> bool:
        """Whether a phrase is the name, in full or for short: "Acme Tools Ltd", "Acme" on acme.com, or "ATL"."""
        if anyascii(phrase[0])[:1].lower() not in self._first_letters and not has_legal_prefix(phrase):
            return False
        core = core_name(phrase)
        if phrase.islower() and "." not in phrase:
            return core == self._core != ""
        return core in self._spellings or (phrase.istitle() and initials(phrase) == self._core != "")


def _elect(page: Page, domain: Domain) -> str | None:
    sources: dict[str, set[str]] = {}
    for source, name in _mentions(page):
        if name.lower() in boilerplate_anywhere() and not domain.is_spelled_by(name):
            continue
        sources.setdefault(name, set()).add(source)
        if source == "title" and len(sources[name]) > 1 and domain.is_spelled_by(name) and not _oddness(name):
            return name  # A third of all sites, at a fraction of the cost.
    text = "\n".join(page.fragments[1:])
    opening = "\n".join([*sources, *page.fragments[:_OPENING_FRAGMENTS]])
    for name in dict.fromkeys(domain.spellings_in(opening)):
        longer = [other for other in sources if name in other != name and other.count(" ") <= name.count(" ") + 1]
        if not _DIVIDER.search(name) and all(text.count(name) > text.count(other) for other in longer):
            sources.setdefault(without_legal_form(name), set()).add("text")
    cores = {name: core for name in sources if (core := core_name(name))}
    counts, tally = {name: text.count(name.removeprefix("The ")) for name in cores}, {}
    for name, core in cores.items():
        voters = {source for other, own in cores.items() if core in own or own in core for source in sources[other]}
        likeness, oddness = domain.likeness(name), _oddness(name)
        if voters == {"title"} and likeness < 0.3 and not _in_footer(name, page):  # A title may as well be a topic.
            if oddness > counts[name] / 3 + 3 * likeness:
                continue
            oddness = 2 * oddness + 0.7
        alone = counts[name] - max((counts[other] for other in cores if name in other != name), default=0)
        # The weights were fitted to the names among the training pages' model-labelled keyphrases.
        votes = 2.7 * likeness + 2 * ("title" in sources[name]) + 0.55 * len(voters - {"text"})
        votes -= 4 * (domain.is_branch and sources[name] == {"text"})  # "Army" on call.army.mil.
        tally[name] = votes + 1.9 * log1p(min(alone, 8)) - 2 * oddness - (" " not in name) - 1.2 * name.islower()
    return max(tally, key=tally.__getitem__, default=None)


def _in_footer(name: str, page: Page) -> bool:
    return any(zones & _FOOTER and name in own for own, zones in zip(page.fragments, page.zones, strict=True))


def _oddness(name: str) -> float:
    """Votes lost for looking like a slogan or an address."""
    words = name.split()
    small = sum(word.islower() and len(word) > 3 for word in words) + sum(map(name.count, _SLOGAN_SIGNS))
    too_long = max(len(words) - 4, 0 if name.isascii() else (len(latin_words(name)) - 8) / 2, 0)
    shouts = name.isupper() and len(name) > 5
    return 0.5 * (small + too_long + shouts + ("," in name)) + bool(_ADDRESS.search(name))


def _mentions(page: Page) -> Iterator[tuple[str, str]]:
    """All that may be the site's name, each with its source."""
    for source in ("site_name", "owner", "application", "logo"):
        if hint := page.hints.get(source):
            yield from _names_in(source, hint)
    yield from _names_in("title", page.title * page.is_html)
    yield from _names_in("copyright", _copyright_holder(page))


def _names_in(source: str, text: str) -> Iterator[tuple[str, str]]:
    for part in filter(None, map(str.strip, [*_DIVIDER.split(text)[:8], *_QUOTED.findall(text)[:2]])):
        name, has_legal_form = _name_in(part)
        if name:
            yield source, name
            if has_legal_form and source != "copyright":  # Which may name a parent company.
                yield "legal_form", name


@lru_cache(64)  # A page's sources mostly say the same.
def _name_in(part: str) -> tuple[str, bool]:
    greeting = _GREETING.match(part)
    name = part[greeting.end() :].removeprefix("the ") if greeting else part
    name = _ORNAMENT.sub("", _AFTERWORD.sub("", name)[:100])
    bare = without_legal_form(name) if 1 < len(name) <= 70 and not _NO_NAME.search(name) else ""
    return bare, bare != name.strip('«»„“”"')


def _copyright_holder(page: Page) -> str:
    for fragment, zones in zip(reversed(page.fragments), reversed(page.zones), strict=True):
        if ("©" in fragment or zones & _FOOTER) and (sign := _COPYRIGHT.search(fragment)):
            holder = _HOLDER.match(fragment[sign.end() :][:200])
            return holder[1] if holder else fragment[: sign.start()] if sign.start() <= 70 else ""
    return ""
