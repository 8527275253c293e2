"""Consent walls, age gates and login pages. We never pass one, but we read what lies behind it in the same HTML."""

import re
from collections.abc import Iterator

from extraction.page import AROUND, HEAD, Line, Page, Zone
from extraction.page.kinds.shells import is_shell
from extraction.page.kinds.signs import TITLE_PARTS, Kind, gate_signs
from extraction.page.kinds.substance import ENOUGH_WORDS, count_words, offers_a_way_in, prose_words
from extraction.page.tree import Tree, attribute
from extraction.page.visible import HIDDEN_TAG

_SHORT_WORDS = 300
_LABEL_WORDS = 3
_SLOGAN_WORDS = 15  # What a site may say beside a gate that stands in its place.
_MOST_LABELS = 15
_BRIEF_WORDS, _MOST_ANSWERS, _WORDS_A_STEM, _MOST_OTHER_WORDS = 150, 6, 15, 18
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？]")
_HEADING, _NOTICE, _MENU, _FOOTER = map(int, (Zone.HEADING, Zone.NOTICE, Zone.MENU, Zone.FOOTER))
_NOT_LABELS = HEAD | _FOOTER | _NOTICE
_ENDS_A_FORM = _NOT_LABELS | _MENU | Zone.H1.value


def find_gate(page: Page, tree: Tree) -> tuple[Kind | None, Page]:
    """The gate that is all there is to the page, if any; and the page without the words of gates and cookie notices."""
    known = gate_signs()
    if page.words > _SHORT_WORDS and not any(map("\n".join(page.fragments).lower().__contains__, known.markers)):
        return None, page
    text = " ".join(text for text, zones in page.distinct_fragments() if not zones & _FOOTER)
    found = list(known.sentences.find(known.plain(text)).values())
    rest = _without(page, set(_gate_places(page))) if found else page
    if _labels(rest) > _MOST_LABELS:
        return None, rest
    if (subject := _only_subject(page, tree)) and not is_shell(rest, tree):
        return subject, rest
    if (prose := prose_words(rest)) >= ENOUGH_WORDS:
        return None, rest
    # A mere cookie notice has no heading, is brief or is named as one, and lies over a thin page's menu or its way in.
    is_site = _main_heading(rest) and _has_menu(rest)
    is_alone = not is_site and _labels(rest) <= _LABEL_WORDS and not offers_a_way_in(rest)
    has_the_heading = _main_heading(page) != _main_heading(rest)
    is_wall = has_the_heading or (is_alone and (prose <= 5 or prose_words(page) >= ENOUGH_WORDS))
    # A gate's small print has no wording of its own, but is less than the gate.
    gate_words = sum(map(count_words, page.fragments)) - sum(map(count_words, rest.fragments))
    says_little = prose <= _SLOGAN_WORDS or (is_alone and has_the_heading and gate_words > prose)
    age = known.kinds["age"]
    if says_little and age in found:
        return (age, rest) if _awaits_an_answer(page, tree) else (None, page)
    if _is_login(rest, tree):
        return known.kinds["login"], rest
    is_clear = is_alone and (has_the_heading or prose_words(page) - prose > 2 * _SLOGAN_WORDS)  # Counts as a sentence.
    if says_little and is_wall and len(found) + is_clear > 1 + bool(page.description):
        return (found[0], rest) if _awaits_an_answer(page, tree) else (None, page)
    return None, rest


def _only_subject(page: Page, tree: Tree) -> Kind | None:
    """A gate in wording of its own: a brief page without a menu, that talks of little else and offers its answer."""
    if page.words > _BRIEF_WORDS or _has_menu(page) or _labels(page) > _MOST_ANSWERS:
        return None
    known, lines = gate_signs(), [line for line in page.distinct_fragments() if not line[1] & (HEAD | _FOOTER)]
    outside = [line for line in lines if not line[1] & _NOTICE]  # A thin site's banner may outweigh it.
    lines = outside if sum(count_words(text) for text, _ in outside) > 2 * _LABEL_WORDS else lines
    sentences = [text for text, _ in _sentences(lines)]
    words = sum(map(count_words, sentences))
    for kind in known.kinds.values():
        has_field = kind.name == "login" and "password" in _fields(tree)
        if has_field or any(_answers(kind, *line) for line in lines):
            stems = {sentence: known.stems_in(sentence, kind) for sentence in sentences}
            others = sum(count_words(sentence) for sentence in sentences if not stems[sentence])
            fewest = max(5 if page.description and not has_field else 3, words / _WORDS_A_STEM)
            if others <= min(0.4 * words, _MOST_OTHER_WORDS) and len(set().union(*stems.values())) >= fewest:
                return kind
    return None


def _sentences(lines: list[Line]) -> list[Line]:
    return [(sentence, zones) for text, zones in lines for sentence in _SENTENCE_END.split(text) if sentence]


def _answers(kind: Kind, text: str, zones: int) -> bool:
    """A privacy consultant's page has the subject of a gate, but not its buttons."""
    known = gate_signs()
    is_usual = zones & (Zone.CONTROL | Zone.LINK) and known.labels.get(known.plain(text).partition(" ")[0]) == kind
    return bool(is_usual or (zones & Zone.CONTROL and known.stems_in(text, kind)))


def _fields(tree: Tree) -> set[str]:
    return {attribute(own, "type").lower() for own in tree.elements["input"] if not own.closest(HIDDEN_TAG)}


def _gate_places(page: Page) -> Iterator[int]:
    """The fragments that have a gate's sentence, and those next to them that go on in its manner."""
    known = gate_signs()
    plains = [known.plain(text) for text in page.fragments]
    cores = {place for place, plain in enumerate(plains) if known.sentences.find(plain)}
    # A consent form runs from its first sentence to its buttons, whatever purposes it lists between.
    start, consent = None, known.kinds["consent"]
    for place, zones in enumerate(page.zones):
        is_answer = zones & AROUND and (place in cores or consent in map(known.labels.get, plains[place].split()[:2]))
        if is_answer and zones & Zone.CONTROL and start is not None:
            cores.update(range(start, place))
        if is_answer or zones & _ENDS_A_FORM:
            start = None
        elif start is None and consent in known.sentences.find(plains[place]).values():
            start = place
    yield from cores
    for step in (1, -1):
        is_open = False
        for place in range(len(plains))[::step]:
            zones = page.zones[place]
            if is_open and page.zones[place - step] & _NOTICE and not zones & AROUND:
                is_open = False  # The prose beside a named notice is the page's own.
            is_label = count_words(page.fragments[place]) <= _LABEL_WORDS and not zones & (_HEADING | _MENU | HEAD)
            is_like = is_open and (zones & _NOTICE or known.cues.find(plains[place]))
            if is_like or (is_open and is_label and not zones & Zone.LINK):
                yield place
            is_open = place in cores or bool(is_like) or (is_open and is_label)


def _awaits_an_answer(page: Page, tree: Tree) -> bool:
    """A bar or a privacy consultant may use a gate's words, but only in the paragraphs under a heading."""
    known = gate_signs()
    has_form = tree.elements["input"] or any(zones & Zone.CONTROL for zones in page.zones)
    if not _main_heading(page) or (has_form and not _has_menu(page)):
        return True
    return any(
        (count_words(text) <= 5 and known.plain(text).partition(" ")[0] in known.labels)
        or ((zones & (AROUND | _HEADING) or text.endswith("?")) and known.sentences.find(known.plain(text)))
        for text, zones in page.body()
    )


def _is_login(page: Page, tree: Tree) -> bool:
    known = gate_signs()
    plains = [known.plain(text) for text in page.fragments]
    headings = [plain for plain, zones in zip(plains, page.zones, strict=True) if zones & _HEADING]
    in_title, in_heading = (
        any(plain.partition(" to ")[0] in known.headlines for plain in texts)  # As in "Sign in to Acme".
        for texts in (map(known.plain, TITLE_PARTS.split(page.title)), headings)
    )
    fields = _fields(tree)
    if known.kinds["login"] in map(known.labels.get, plains):
        fields.add("password")
    # A thin site may have a box for its members in a corner.
    is_bare = _labels(page) <= _MOST_LABELS // 2 and len(page.description) < 30
    if 2 * in_title + in_heading + is_bare + bool(fields - {"hidden"}) + ("password" in fields) < 3:
        return False
    login, sentences = known.kinds["login"], _sentences(page.body())
    rest = page.only([own for own in sentences if login not in known.cues.find(known.plain(own[0])).values()])
    has_more = len(page.description) >= 30 or any(zones & Zone.H1 and " " in text for text, zones in rest.body())
    topics = [size for text, zones in rest.body() if zones & Zone.LINK and (size := count_words(text)) > 4]
    return prose_words(rest) + sum(topics) <= (40 if in_title else 5 if has_more else 20)


def _without(page: Page, places: set[int]) -> Page:
    return page.only([line for at, line in enumerate(zip(page.fragments, page.zones, strict=True)) if at not in places])


def _labels(page: Page) -> int:
    return len({text for text, zones in page.distinct_fragments() if zones & AROUND and not zones & _NOT_LABELS})


def _has_menu(page: Page) -> bool:
    return any(zones & _MENU for zones in page.zones)


def _main_heading(page: Page) -> str:
    headings = [(text, zones) for text, zones in page.body() if zones & (_HEADING | _NOTICE) == _HEADING]
    return max(headings, key=lambda line: line[1] & Zone.H1)[0] if headings else ""
