import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extraction.identity import registrable_domain, site_name
from extraction.page import MAX_WORDS, text_page, zone_names
from extraction.page.markup import html_page

PROSE = (
    "We forge gates and railings by hand, and have fitted them all over the county and beyond it since the year 1931."
)


@pytest.mark.parametrize(
    ("html", "fragments"),
    [
        ("<div><b>J</b>oe's <b>R</b>estaurant</div>", ["Joe's Restaurant"]),
        ("<a>Gates</a><a>Rails</a> <a>Stairs</a>", ["Gates", "Rails", "Stairs"]),
        ("<p>See <a>gates</a> <a>rails</a></p>", ["See gates", "rails"]),
        ("<p>We sell <a>iron</a> gates</p>", ["We sell iron gates"]),
        ("<div>Gates</div><div>Rails</div><table><tr><td>a<td>b</table>", ["Gates", "Rails", "a", "b"]),
        ("<span>Home</span><span>About</span>", ["Home", "About"]),
        ("Word<span>Press</span>", ["WordPress"]),
        ("<p>Gates<br>Rails</p><h1>Iron<br>gates</h1>", ["Gates", "Rails", "Iron gates"]),
        ("<p>Iron<!-- note --> gates<script>x()</script></p><style>p{}</style>", ["Iron gates"]),
        (
            "<p hidden>a</p><p style='display: none'>b</p><i class='x sr-only'>c</i><template hidden>d</template>e",
            ["e"],
        ),
        ("<body style='display:none'><p>Shown by a script</p>", ["Shown by a script"]),
        ("<svg><title>Icon</title></svg><select><option>Peru</select>Gates", ["Gates"]),
        ("<p>Kranken&shy;haus\x1b</p>", ["Krankenhaus"]),
        ("<p>Before</p></body></html><p>After</p>", ["Before", "After"]),
        ("<p>Before</p></html><p>After</p><!-- cached at noon --><?php echo ?>", ["Before", "After"]),
        ("<p>Iron\0 &#0; gates</p><p>Rails</p>", ["Iron \ufffd gates", "Rails"]),
        ("<noscript><noscript>a</noscript><embed hidden><p>Gates", ["Gates"]),
        ("<ruby><rb>鉄</rb><rt>てつ</rt><rb>門</rb><rt>もん</rt></ruby>", ["鉄門"]),
        ("<title></title><title>Forge</title>", ["Forge"]),
        ("<x-y><template shadowrootmode=closed><p>Gates</p></template><p>Rails</p></x-y>", ["Gates", "Rails"]),
        ("<body><template id=B:0></template><p>Rails</p><div hidden id=S:0><p>Gates</div>", ["Gates", "Rails"]),
        ("<h1><span style=display:block>Iron</span><span style=display:block>gates</span>", ["Iron gates"]),
        ("<style>h1 span {display: block}</style><h1><span>Iron</span><span>gates</span>", ["Iron gates"]),
        ("<h1 class=flex><span>Iron</span><span>gates</span></h1><span>ga</span><span>tes", ["Iron gates", "gates"]),
        (f"<div id=page style=visibility:hidden><p>{PROSE}</div><script></script>", [PROSE]),
        (f"<p>Gates<div class=modal hidden><p>{PROSE}</div><script></script>", ["Gates"]),
        ("<p>PÃ¢tisserie franÃ§aise</p><p>Déjà vu, SÃO PAULO", ["Pâtisserie française", "Déjà vu, SÃO PAULO"]),
        ("<p>Une p\ufffdtisserie fine", ["Une \ufffd fine"]),
        (
            "<nav><ul><li><a>Gates<svg><title>Icon</title></svg><i class=sr-only>Open</i></a><li>Rails",
            ["Gates", "Rails"],
        ),
        ("<nav><ul><li><a><b>G</b>ates</a>", ["Gates"]),
        ("", []),
    ],
)
def test_visible_text(html, fragments):
    assert html_page(html).fragments == fragments


def test_zones():
    page = html_page(
        "<title>A &amp;amp; B</title><meta name=Description content=' D '><nav><a>M</a></nav><h2>H</h2><p>P</p>"
        "<div class=site-footer>F</div>"
    )
    assert dict(zip(page.fragments, map(zone_names, page.zones), strict=True)) == {
        "A & B": ["title"],
        "D": ["description"],
        "M": ["link", "menu"],
        "H": ["heading"],
        "P": ["body"],
        "F": ["footer"],
    }


def test_only_the_first_words_are_read_but_all_are_counted():
    page = html_page("<p>one two three</p>" * 10_000)
    assert (page.words, sum(len(fragment.split()) for fragment in page.fragments)) == (30_000, MAX_WORDS)


def test_plain_text_is_unwrapped_but_lists_stay_apart():
    text = "Gates\nRailings\n\nWe make wrought\niron gates."
    assert text_page(text, "Forge").fragments == ["Forge", "Gates", "Railings", "We make wrought iron gates."]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["p", "div", "li", "a", "h2", "section"]), st.from_regex("[a-z]{1,8}", fullmatch=True)
        )
    )
)
def test_blocks_and_links_neither_lose_nor_join_words(parts):
    page = html_page("".join(f"<{tag}>{word}</{tag}>" for tag, word in parts))
    assert page.fragments == [word for _, word in parts]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("http://www.acme.co.uk/x", "acme"),
        ("https://shop.acme.test", "shop.acme"),
        ("ACME.github.io", "acme"),
        ("http://xn--bcher-kva.de", "bücher"),
        ("http://192.0.2.1/", ""),
        ("http://[broken", ""),
        (None, ""),
    ],
)
def test_site_name(url, name):
    assert site_name(url) == name


def test_registrable_domain():
    assert [registrable_domain(host) for host in ("a.b.co.uk", "a.b.test", "::1")] == ["b.co.uk", "b.test", "::1"]


def test_endless_attributes_and_piles_of_marks_are_read():
    assert html_page("<p " + " ".join(f'a{number}=">"' for number in range(200_000)) + ">Gates").fragments == ["Gates"]
    assert len(html_page("<p>a" + "\u0301\u0316" * 100_000).fragments[0]) < 40


def test_the_walk_ends_though_the_parser_copies_unclosed_tags():
    page = html_page("<p>" + "".join(f"<b id={number}>" for number in range(500)) + "<p>gates" * 20_000)
    assert 1000 < page.words < 20_000


@pytest.mark.parametrize("tag", ["a", "b"])
@pytest.mark.parametrize("name", ["class", "id", "role", "slot", "style"])
def test_a_long_attribute_cuts_the_page_short_only_if_the_parser_copies_it(tag, name):
    start, rest = f'<p><{tag} {name}="{"nav " * 100_000}">', "<p>gates" * 5000
    assert 100 < html_page(start + rest).words < 1000
    assert html_page(f"{start}</{tag}>{rest}").words == 5000


def test_a_pile_of_unclosed_tags_cuts_the_page_short():
    unclosed, closed = ("".join(f"<b id={n}>{end}" for n in range(600)) + "<p>gates" * 9000 for end in ("", "</b>"))
    assert (html_page(unclosed).words, html_page(closed).words) == (7399, 9000)


def test_text_that_was_escaped_twice_is_read():
    page = html_page("<title>A &amp;amp; B</title><p>ch&amp;egrave;vre, R&amp;D; ?a&amp;copy=1")
    assert page.fragments == ["A & B", "chèvre, R&D; ?a&copy=1"]


def test_a_filled_slot_shows_only_what_fills_it():
    shadow = "<template shadowrootmode=open><p><slot name=a>Default</slot><p><slot name=b>Oars</slot></template>"
    assert html_page(f"<x-y>{shadow}<p slot=a>Kayaks</x-y>").fragments == ["Oars", "Kayaks"]


WORDS = st.from_regex("[a-z]{2,6}", fullmatch=True)
SHOWN = ["<div>{}</div>", "<nav><ul><li>{}</ul></nav>", "<b> {} </b>", "<x-y>{}</x-y>", "<table><td>{}</table>"]
UNSEEN = ["<template>{}</template>", "<section hidden>{}</section>", "<object>{}</object>"]


def nested(parts):
    """Markup, and the words that it shows."""
    return st.tuples(st.sampled_from(SHOWN + UNSEEN), st.lists(parts, max_size=4)).map(
        lambda own: (
            own[0].format(" ".join(html for html, _ in own[1])),
            [word for _, words in own[1] for word in words if own[0] in SHOWN],
        )
    )


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.recursive(WORDS.map(lambda word: (word, [word])), nested, max_leaves=15))
def test_any_nesting_gives_the_shown_words_in_order(markup):
    assert " ".join(html_page(markup[0]).fragments).split() == markup[1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.sampled_from(["pâtisserie", "größe", "año", "łódź", "окна", "ação", "l’été"]), min_size=2, max_size=6)
)
def test_doubly_encoded_text_is_repaired(words):
    text = " ".join(words)
    garbled = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())
    assert html_page(f"<p>{garbled}").fragments == html_page(f"<p>{text}").fragments == [text]
