import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extraction.page import text_page
from extraction.page.markup import html_page
from extraction.text.brand import Brand
from sitetags import Tagger
from tests.extraction.pages import FORGE, FORGE_URL

OWNER = '<script type="application/ld+json">{"@type": "Organization", "name": "Smith &amp; Sons"}</script>'


@pytest.mark.parametrize(
    ("url", "html", "name"),
    [
        ("harrowforge.test", "<title>Iron gates | Harrow Forge | York</title>", "Harrow Forge"),
        ("harrowforge.test", "<title>Iron gates</title><p>At Harrow Forge we make gates.", "Harrow Forge"),
        ("nwr.test", "<title>Home - North West Railings, Inc.</title>", "North West Railings"),
        ("gates.test", "<title>Welcome to Smith & Sons</title>", "Smith & Sons"),
        ("gates.test", f"<title>Iron gates made by hand</title>{OWNER}", "Smith & Sons"),
        ("x.test", "<title>Home</title><footer>© 1999-2027 St. Anne's Ltd. All rights reserved</footer>", "St. Anne's"),
        ("oak.test", "<title>Tables</title><meta property=og:site_name content=oak.test><img alt='Oak logo'>", "Oak"),
        ("mueller-bau.test", "<title>Startseite – Müller Bau GmbH & Co. KG</title>", "Müller Bau"),
        ("severoles.test", "<title>Деревянные окна — ООО «Северолес»</title>", "Северолес"),
        ("qinglan.test", "<title>数控机床_激光切割机_青岚有限公司</title>", "青岚"),
        ("tanaka.test", "<title>トップ｜株式会社タナカ</title>", "タナカ"),
        ("hd.test", "<title>Home Depot</title>", "Home Depot"),
        ("acme.test", "<title>Acme Tools, a Globex company | Saws</title><h1>Acme Tools</h1>", "Acme Tools"),
        ("acme.wordpress.com", "<title>Acme Gardens – Just another WordPress site</title>", "Acme Gardens"),
        ("hcp.test", "<title>Oliver Packaging | Bags</title><p>Oliver Packaging<footer>© Oliver", "Oliver Packaging"),
        ("mdm.test", "<title>MD Money</title><meta property=og:site_name content=MDM><h1>MD Money</h1>", "MD Money"),
        ("curie.test", "<title>Institut Curie : soins</title><p>Curie et l'Institut Curie", "Institut Curie"),
        ("postle.test", "<title>Postle Aluminum Co., Ltd.</title>", "Postle Aluminum"),
        ("x.test", "<title>Home</title><footer>Copyright (C) 2027 3Forge Corp.</footer>", "3Forge"),
        ("x.test", "<title>Startsida</title><img class=logo alt='Brf Kastanjen'>", "Brf Kastanjen"),
        ("x.test", "<title>Denver, CO | Oak Dental</title><p>Denver<p>Denver<p>Oak Dental", "Oak Dental"),
        ("basketscout.test", "<title>Basket Scout.test : Petites Annonces Basket</title>", "Basket Scout.test"),
        ("museodelmare.test", "<title>Museo Civico della Marineria</title>", "Museo Civico della Marineria"),
        ("x.test", "<title>Oak Energy Landing Page</title>", "Oak Energy"),
        ("x.test", "<title>Home</title><footer>© 2027 213 01 61700</footer>", None),
        ("next.test", "<title>Next</title>", "Next"),
        ("x.test", "<title>Магазин «Переплёт»</title><footer>© Магазин «Переплёт»</footer>", "Магазин «Переплёт»"),
        ("x.test", "<title>Velkommen til Holmtek A/S</title>", "Holmtek"),
        ("x.test", "<title>Hlavní stránka | Kovomorava a.s.</title>", "Kovomorava"),
        ("x.test", "<title>Aktualności</title><footer>© 2027 Dębowy Las Sp. z o.o.</footer>", "Dębowy Las"),
        ("x.test", "<title>Accueil</title><footer>© 2027 par Cap Conduite</footer>", "Cap Conduite"),
        ("x.test", "<title>首页</title><footer>© 2027 青岚有限公司 版权所有</footer>", "青岚"),
        ("x.test", f"<title>Home</title><footer>{'Forge Lane ' * 7}© 2027</footer>", None),
        ("x.test", "<title>Home</title><footer>© 2027 Door Systems</footer>", "Door Systems"),
        ("x.test", "<title>Welcome to the Harrow Rowing Club</title>", "Harrow Rowing Club"),
        ("x.test", "<title>Welcome to the Official Site of the York Owls</title>", "York Owls"),
        ("x.test", "<title>Pradžia</title><footer>© 2027 UAB Šypsena</footer>", "Šypsena"),
        ("x.test", "<title>ホーム | さくら歯科クリニック</title><p>さくら歯科クリニックへ", "さくら歯科クリニック"),
        ("x.test", "<title>React App</title><footer>© 2027 Pedalwerk Ltd</footer>", "Pedalwerk"),
        ("x.test", "<title>Vite + React</title>", None),
        ("annaholm.test", "<title>Anna Holm's Home Page</title>", "Anna Holm"),
        ("hardys.test", "<title>Hardy's | Burgers</title>", "Hardy's"),
        ("oak-group.test", "<title>Oak Corporate Website – News. Investors. Careers.</title>", "Oak"),
        ("oak.test", "<title>[ Oak ] - Tables</title>", "Oak"),
        ("oak.test", "<title>Tables | ✂ Oak ★</title>", "Oak"),
        ("x.test", "<title>Home</title><footer>© 2027 Developed by Pixelworks</footer>", None),
        ("x.test", "<title>Home - 1972</title><p>1972<p>1972", None),
        ("starquest.space.test", "<title>StarQuest | Space</title><p>Space<p>Space", "StarQuest"),
        ("mlab.harrow.test", "<title>Marine Laboratory</title><h1>Marine Laboratory</h1>Harrow", "Marine Laboratory"),
        ("careers.harrow.test", "<title>Careers | Harrow</title><h1>Careers</h1>", "Harrow"),
        ("en.harrow.test", "<title>Iron gates</title><h1>Iron gates</h1><p>Harrow makes them.", "Harrow"),
        (None, "<title>Harrow Forge</title>", "Harrow Forge"),
        ("x.test", "<title>Home</title><p>We make gates.<footer>© 2027 All rights reserved</footer>", None),
        ("x.test", "<title>Натяжные потолки</title><h1>Натяжные потолки</h1>", None),
        ("x.test", "<title>Handmade gates from recycled iron, delivered free</title>", None),
    ],
)  # fmt: skip
def test_name(url, html, name):
    assert Brand(html_page(html, url)).name == name


@pytest.mark.parametrize(
    ("url", "name", "same", "other"),
    [
        ("harrowforge.test", "Harrow Forge", ["HARROW FORGE", "Harrow Forge Ltd", "HarrowForge.test"], ["Forge"]),
        ("acme.test", "Acme Tools", ["Acme", "The Acme Tools Co"], ["Tools", "Acme Hammer Drills"]),
        ("rails.test", "North West Railings", ["NWR"], ["North West", "rails"]),
        ("nwr.test", "NWR", ["North West Railings"], ["new wall rails"]),
        ("candles.test", "Wick & Co", [], ["Candles"]),
        ("denverplumbing.test", "Denver Plumbing", [], ["Denver", "plumbing"]),
        ("severoles.test", "Северолес", ["СЕВЕРОЛЕС", "Severoles"], ["Окна"]),
    ],
)
def test_a_brand_is_the_name_in_full_or_for_short(url, name, same, other):
    brand = Brand(html_page(f"<title>{name}</title>", url))
    assert list(filter(brand.is_name, [name, *same, *other])) == [name, *same]


def test_the_record_has_the_name_even_when_no_tag_may():
    with Tagger(method="fast", no_brand=True) as tagger:
        record = tagger.tag(FORGE, FORGE_URL)
    assert record.name == "Harrow Forge"
    assert not any("Harrow Forge" in keyphrase.text for keyphrase in record.keyphrases)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.text(min_size=1), st.sampled_from([None, "a.test", "xn--d1acufc.xn--p1ai", "10.0.0.1", "?"]))
def test_any_text_gives_a_name_from_that_text_or_none(text, phrase, url):
    page = text_page(f"© {text}", url=url)
    brand = Brand(page)
    assert brand.name is None or set(brand.name) <= set("".join(page.fragments))
    assert brand.is_name(phrase) in (True, False)
