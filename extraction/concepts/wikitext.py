"""What the index needs from a batch of wiki pages: their links, titles and words, as arrays of keys."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
import regex

from extraction.arrays import Ints
from extraction.concepts.anchors import MAX_ANCHOR_WORDS, Keys, anchor_words, key, keys, phrase_key
from extraction.concepts.dump import Wiki, WikiPage

# Comments, footnotes, formulas and code; templates that hold no link; bold and italics.
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)|<(ref|math|nowiki|pre|source|syntaxhighlight)\b[^<>]*+(?<!/)>.*?(?:</\1\s*>|\Z)"
    r"|\{\{[^{}\[]*+\}\}|''++",
    re.DOTALL,
)
_LINK = regex.compile(r"\[\[([^\[\]|{}<>\n]{1,255}+)(?:\|([^\[\]]*+))?\]\](\p{Ll}*+)")  # [[target|label]]trail
_OTHER_WIKI = re.compile(r"[A-Za-z-]*:\S")  # As fr:Chat and wikt:cat, but not "Star Trek: Voyager".
_QUALIFIER = re.compile(r" \([^()]*\)$")
_DISAMBIGUATION = re.compile(
    r"\{\{\s*(?!italic)(?:(?:[\w ]{1,30} )?disambig(?:uation|ua)?|dab|hndis|geodis|begriffsklärung|homonymie"
    r"|desambigua\w+|dp|ujednoznacznienie|неоднозначность|многозначность|aimai)\s*[|}]|__DISAMBIG__",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[^\W\d_]")
NO_ANCHOR = NO_SOURCE = 0


class Pages(NamedTuple):
    articles: Keys
    disambiguations: Keys
    redirects: Keys  # Rows of title and target.


class Links(NamedTuple):
    rows: Keys  # Rows of source, anchor and target. A title is an anchor with NO_SOURCE.
    titles: list[str]  # Of every target.
    title_keys: Keys


class Prose(NamedTuple):
    vocabulary: Keys
    words: Ints


def _title(target: str, wiki: Wiki) -> str:
    """The article that a link leads to, or "" if it leads to anything else."""
    title = " ".join(target.partition("#")[0].replace("_", " ").split())
    if ":" in title and (_OTHER_WIKI.match(title) or title.partition(":")[0].strip().lower() in wiki.namespaces):
        return ""
    capital = title[:1].upper()
    return capital + title[1:] if wiki.capitalised and len(capital) == 1 and wiki.language != "ka" else title


def parse(pages: list[WikiPage], wiki: Wiki) -> tuple[Pages, Links, Prose]:
    word_key, title_key = cache(key), cache(key)

    @cache
    def anchor_key(label: str) -> int:
        words = anchor_words(label)
        usable = len(label) > (1 if label.isascii() else 0) and len(words) <= MAX_ANCHOR_WORDS and _LETTER.search(label)
        return phrase_key(map(word_key, words)) if usable else NO_ANCHOR

    articles, disambiguations, redirects = [], [], []
    links: list[tuple[int, int, str]] = []
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    words: list[int] = []
    for page in pages:
        source = title_key(page.title)
        links.append((NO_SOURCE, anchor_key(_QUALIFIER.sub("", page.title)), page.title))
        if page.redirect is not None:
            target = _title(page.redirect, wiki)
            redirects.append((source, title_key(target)))
            links.append((NO_SOURCE, NO_ANCHOR, target))
        elif _DISAMBIGUATION.search(page.text) or page.title.endswith("(disambiguation)"):
            disambiguations.append(source)
        else:
            articles.append(source)
            before, *parts = _LINK.split(html.unescape(_NOT_PROSE.sub("", page.text)))
            prose = [before]
            for target, label, trail, after in zip(*[iter(parts)] * 4, strict=True):
                if title := _title(target, wiki):
                    label = (label or target) + trail
                    # A link into a section names something narrower than the article.
                    links.append((source, NO_ANCHOR if "#" in target else anchor_key(label), title))
                    prose.append(label)
                prose.append(after)
            words.extend(map(vocabulary.__getitem__, anchor_words(" ".join([*prose, "|"]))))
    titles = list(dict.fromkeys(title for _, _, title in links if title))
    return (
        Pages(np.array(articles, np.uint64), np.array(disambiguations, np.uint64), _rows(redirects, 2)),
        Links(_rows([(*link[:2], title_key(link[2])) for link in links], 3), titles, keys(titles)),
        Prose(np.fromiter(map(word_key, vocabulary), np.uint64), np.array(words, np.uint32)),
    )


def _rows(rows: Sequence[tuple[int, ...]], width: int) -> Keys:
    return np.array(rows, np.uint64).reshape(-1, width)
