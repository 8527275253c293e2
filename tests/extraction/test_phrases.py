import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extraction.arrays import min_max
from extraction.page import text_page
from extraction.page.markup import html_page
from extraction.ranking.structure import hostname_spans, structural_bonus
from extraction.text.bundle import Bundle
from extraction.text.candidates import noun_groups
from extraction.text.filters import acceptable_phrases
from extraction.text.languages import language
from extraction.text.pos import TAGS
from extraction.text.reader import Reader
from extraction.text.tokens import Words, join, split

READER = Reader()


def read(html, url=None):
    return READER.read(html_page(html, url))


def acceptable(text):
    return acceptable_phrases(Bundle.of([text])).candidates[0]


def spellings(candidates):
    return [candidates.spelling(row) for row in range(len(candidates))]


def bonuses(html, url=None):
    candidates = noun_groups(read(html, url))
    return dict(zip(spellings(candidates), structural_bonus(candidates, hostname_spans(candidates.text)), strict=True))


@pytest.mark.parametrize(
    "token",
    ["C++", "C#", ".NET", "ASP.NET", "AT&T", "B2B", "3D", "COVID-19", "Joe's", "Joe’s", "U.S.", "हिन्दी", "Node.js",
     "AZUBI.DE", "Horror.Com"],
)  # fmt: skip
def test_tokens_stay_whole(token):
    assert split(f"({token}), now", language("en"))[1::2] == ["(", token, ")", ",", "now"]


def test_french_elisions_part():
    assert split("l'agence d’aujourd'hui", language("fr"))[1::2] == ["l'", "agence", "d’", "aujourd'hui"]


@pytest.mark.parametrize(
    "variants",
    [
        "gate Gates GATE gate's gate’s",
        "city cities",
        "box boxes",
        "movie movies",
        "class classes",
        "child children's",
        "café cafe\u0301s",
    ],
)
def test_variants_share_a_key(variants):
    assert len({Words(language("en")).phrase_key(word) for word in variants.split()}) == 1


def test_tagger_reads_context():
    text = read("<p>They book old flights, and we read a book.</p>")
    tags = [TAGS[tag] for tag in text.chances.argmax(axis=1)[1:-1]]
    assert tags == ["PRON", "VERB", "ADJ", "NOUN", "PUNCT", "CCONJ", "PRON", "VERB", "DET", "NOUN", "PUNCT"]


def test_the_papers_candidates_are_the_longest_runs_and_variants_are_one():
    text = read("<p>We sell red garden gates.</p><p>It is a red garden gate, with a lock.</p>")
    assert spellings(noun_groups(text)) == ["red garden gates", "lock"]


def test_the_papers_worked_example():
    html = "<title>The iron gates</title><meta name=description content='We make iron gates.'>"
    assert bonuses(html) == {"iron gates": 1.75}


def test_bonus_counts_whole_words_wherever_they_stand():
    html = "<title>A dog daycare</title><p>It is a day for a dog at the Harrow Forge.</p><h3>The forge</h3>"
    found = bonuses(html, "https://www.harrowforge.co.uk")
    assert found == {"dog daycare": 1.25, "day": 0, "dog": 1.5, "Harrow Forge": 3.75, "forge": 1}


def test_words_that_are_forgotten_read_the_same_and_take_no_room(monkeypatch):
    monkeypatch.setattr("extraction.text.lexicon._MOST_WORDS", 40)
    reader, pages = Reader(), [text_page(f"We sell gate {number}, part X{number}.") for number in range(1000, 1300)]
    texts = [reader.read(page) for page in pages]
    assert len(reader.lexicon("en")) < 50
    assert np.array_equal(texts[-1].chances, Reader().read(pages[-1]).chances)


def test_a_batch_that_raises_leaves_no_word_half_learnt():
    reader, page = Reader(), text_page("We forge gates.")
    with pytest.raises(UnicodeEncodeError):
        reader.lexicon("en").look_up([["gates", "\ud800"]])
    assert np.array_equal(reader.read(page).keys, Reader().read(page).keys)


def test_equal_similarities_scale_to_one():
    assert min_max(np.array([0.3, 0.3], np.float32)).tolist() == [1, 1]


def test_wide_candidates_hold_parts_and_links_but_no_junk():
    html = """<p>Utah's best provider of heating and cooling systems sells scented candles.</p><p>Privacy Policy</p>
        <p>Call 801 555 0100 on January 15, 2027, or ask sales@acme.test</p><p>This site uses tracking cookies.</p>"""
    found = set(spellings(acceptable(read(html))))
    assert found >= {"heating and cooling systems", "cooling systems", "scented candles", "candles"}
    assert not found & {"Utah's", "best provider", "Privacy Policy", "tracking cookies", "January", "sales@acme.test"}
    assert not any(character.isdigit() for character in "".join(found))


@pytest.mark.parametrize(
    ("html", "code", "kept", "notice"),
    [
        ("<title>Cookies by post</title><p>We use butter in our ginger cookies.</p>", "en", "ginger cookies", ""),
        ("<p>We bake rye bread and cookies.<p>We use cookies for site traffic.", "en", "rye bread", "site traffic"),
        ("<p>JavaScript chart tools<footer>Performance cookies</footer>", "en", "chart tools", "Performance cookies"),
        (f"<p>We use cookies for site traffic. {'It is so. ' * 30}Iron gates.", "en", "Iron gates", "site traffic"),
        ("<p>Vi bakar kakor och surdegsbröd.<p>Vi använder kakor för statistik.", "sv", "surdegsbröd", "statistik"),
    ],
)
def test_only_a_notice_loses_its_words_for_naming_cookies(html, code, kept, notice):
    found = spellings(acceptable(READER.read(html_page(html), code)))
    assert kept in found
    assert notice not in found


@pytest.mark.parametrize(
    ("code", "text", "whole", "pieces"),
    [
        ("en", "Visit St. Supéry Estate Vineyards.", "St. Supéry Estate Vineyards", "St|St.|Supéry Estate Vineyards"),
        ("en", "We are New Jersey Natural Gas.", "New Jersey Natural Gas", "Jersey Natural Gas|Jersey"),
        ("en", "The source for Iowa breaking news.", "Iowa breaking news", "Iowa breaking"),
        ("en", "Book all inclusive vacation packages.", "vacation packages", "inclusive vacation packages"),
        ("en", "We run state of the art kilns.", "kilns", "art kilns"),
        ("es", "Muebles Olmo S.L. Tel. 915", "Muebles Olmo", "S.L.|S.L. Tel"),
        ("en", "Acme powers liquidity solutions.", "liquidity solutions", "powers liquidity solutions"),
        ("en", "Oak tables {{ item }} export_to_template_context", "Oak tables", "item|export_to_template_context"),
        ("es", "Muebles Olmo, s.l. vende mesas.", "Muebles Olmo", "s.l|s.l."),
        ("nl", "Wij repareren uw auto.", "auto", "uw|uw auto"),
        ("fr", "Suivez-nous, ce n'est qu'une boulangerie.", "boulangerie", "n'|qu'|Suivez-nous"),
        ("de", "Sommerfest am Montag, 3. Oktober 2027", "Sommerfest", "Montag|Oktober|Oktober 2027"),
        ("zh", "我们的数控机床用于加工。2027年3月5日", "数控机床", "控机床|数控机床用于|2027年|3月"),
        ("zh", "我们生产污水处理设备。", "污水处理设备", "水处理设"),
        ("vi", "Nhận dịch vụ kế toán trọn gói.", "dịch vụ kế toán", "vụ kế toán|dịch vụ kế|toán trọn"),
        ("vi", "Đây là quỹ từ thiện của hãng hàng không.", "quỹ từ thiện", "hãng hàng"),
        ("ko", "전문 변리사가 주민과 옷을 디자인이 좋다.", "전문 변리사", "변리사가|주민과|옷을|디자인이"),
        ("ko", "전주 한옥마을, 상담문의", "전주 한옥마을", "한옥마|상담문"),
        ("ko", "어린이 전문가, 산부인과", "어린이 전문가", "어린|산부인"),
        ("ar", "نبيع عطور وبخور، والبطاطس بالجملة", "بخور", "وبخور|والبطاطس|بالجملة"),
        ("ar", "أخبار وزارة الصحة، شقق للإيجار", "وزارة الصحة", "زارة الصحة|للإيجار"),
        ("he", "מטבחים וארונות, חנות וילונות", "ארונות", "וארונות|ילונות"),
        ("tr", "Ordu'nda fındık, Bursa'daki fabrika", "fındık", "nda|nda fındık|daki fabrika"),
        ("el", "Η ακράτεια ούρων θεραπεύεται.", "ακράτεια ούρων", "ούρων"),
        ("th", "โรงแรมมีสระว่ายน้ำ", "สระว่ายน้ำ", "น้ำ"),
        ("hi", "यहां हठ योग सीखें", "हठ योग", "योग सीखें"),
        ("fa", "کلینیک کاشت مو ارائه می\u200cدهد", "کاشت مو", "ارائه می\u200cدهد"),
    ],
)  # fmt: skip
def test_no_candidate_is_a_fragment_a_date_or_a_template(code, text, whole, pieces):
    found = set(spellings(acceptable(READER.read(text_page(text), code))))
    assert whole in found
    assert not found & set(pieces.split("|"))


@pytest.mark.parametrize(
    ("code", "forms"),
    [
        ("ru", ["деревянных окон", "деревянные окна", "деревянного окна", "деревянными окнами"]),
        ("ru", ["строительных материалов", "строительные материалы", "строительным материалом"]),
        ("pl", ["okien drewnianych", "okna drewniane", "oknami drewnianymi"]),
        ("pl", ["rowerów górskich", "rowery górskie", "rowerze górskim"]),
        ("uk", ["металопластикових вікон", "металопластикові вікна"]),
        ("de", ["modernen Häusern", "moderne Häuser"]),
    ],
)
def test_a_phrase_in_several_cases_is_one_candidate_in_the_nominative(code, forms):
    text = READER.read(text_page("\n\n".join(forms)), code)
    assert set(spellings(acceptable(text))) & set(forms) == {forms[1]}
    assert len(set(map(text.forms.stems, forms))) == 1


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.text(), st.sampled_from(["en", "fr", "ja", "ar"]))
def test_any_text_splits_without_loss_into_phrases_that_stand_in_it(content, code):
    page = text_page(content)
    text = READER.read(page, code)
    assert join(text.pieces).split() == " ".join(text.fragments).split()
    for candidates in (noun_groups(text), acceptable(text)):
        assert all(any(phrase in fragment for fragment in page.fragments) for phrase in spellings(candidates))


@pytest.mark.parametrize(
    ("code", "html", "wanted", "unwanted"),
    [
        ("fr", "<p>Dînez chez Le Comptoir des Halles ce soir.</p>", "Le Comptoir des Halles", "chez Le Comptoir"),
        ("es", "<p>Hacemos cocinas a medida para tu casa.</p>", "cocinas a medida", "cocinas a"),
        ("de", "<nav><a>Glutenfrei backen</a></nav><p>Mehl von der Korn GmbH</p>", "Glutenfrei backen", "GmbH"),
        ("de", "<p>Wir zeigen Stellenangebote für Ingenieure.</p>", "Stellenangebote", "für Ingenieure"),
        ("tr", "<p>Konya'da mobilya üretiyoruz.</p>", "Konya", "Konya'da"),
        ("ja", "<title>かじか荘｜温泉旅館</title>", "かじか荘", "か荘"),
    ],
)
def test_whole_names_and_labels_are_candidates_in_other_languages(code, html, wanted, unwanted):
    found = spellings(acceptable(READER.read(html_page(html), code)))
    assert wanted in found and unwanted not in found
