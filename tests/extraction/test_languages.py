# ruff: noqa: E501
import pytest

from sitetags import Tagger

# Each page claims to be English, as templates do.
PAGE = "<html lang=en><title>{0}</title><h1>{0}</h1><p>{1}</p><footer><a>{2}</a></footer>"
SITES = {
    "de": ("Moderne Küchen nach Maß", "Unsere Schreinerei baut moderne Küchen und Treppen aus Holz für Ihr Haus.", "Impressum", "moderne küchen"),
    "fr": ("Rénovation de votre salle de bain", "Notre artisan refait votre salle de bain et votre cuisine à Lyon.", "Mentions légales", "salle de bain"),
    "es": ("Tu clínica dental en Sevilla", "Somos una clínica dental que cuida de los dientes de toda la familia, y abrimos también los sábados por la mañana.", "Aviso legal", "clínica dental"),
    "it": ("La tua agenzia immobiliare", "Siamo un'agenzia immobiliare che vende case e appartamenti nel centro di Roma.", "Note legali", "agenzia immobiliare"),
    "pt": ("Aluguel de carros no Recife", "Fazemos aluguel de carros para a sua viagem, com entrega no aeroporto.", "Termos de uso", "aluguel de carros"),
    "nl": ("Elektrische fietsen kopen", "Wij verkopen elektrische fietsen en repareren uw fiets in onze werkplaats.", "Algemene voorwaarden", "elektrische fietsen"),
    "ru": ("Пластиковые окна в Казани", "Мы производим и устанавливаем пластиковые окна для квартир и домов, это быстро и недорого.", "Контакты", "пластиковые окна"),
    "pl": ("Meble ogrodowe", "Sprzedajemy meble ogrodowe, które wytrzymają deszcz i słońce przez cały rok.", "Regulamin", "meble ogrodowe"),
    "ja": ("横浜の歯科医院", "私たちは横浜の歯科医院です。虫歯の治療と予防を行っています。", "会社概要", "横浜の歯科医院"),
    "zh": ("包装机械", "我们是一家生产包装机械的工厂，为食品行业设计和制造设备。", "网站地图", "包装机械"),
    "th": ("โรงแรม ในเชียงใหม่", "เราเป็นโรงแรมที่มีสระว่ายน้ำและห้องพักสำหรับครอบครัว", "หน้าแรก", "โรงแรม"),
    "hi": ("सूती कपड़े", "हम पूरे भारत में सूती कपड़े और रेशम की साड़ियाँ बेचते हैं।", "संपर्क", "सूती कपड़े"),
    "ar": ("تأجير سيارات", "نحن نعمل في تأجير سيارات في دبي مع سائق على مدار الساعة.", "الرئيسية", "تأجير سيارات"),
}  # fmt: skip


@pytest.fixture(scope="module")
def tagger():
    with Tagger() as tagger:
        yield tagger


@pytest.mark.parametrize("code", SITES)
def test_default_settings_tag_a_page_in_its_own_language(tagger, code):
    title, prose, boilerplate, topic = SITES[code]
    record = tagger.tag(PAGE.format(title, prose, boilerplate))
    tags = [keyphrase.text.lower() for keyphrase in record.keyphrases]
    assert record.language == code
    assert topic in tags[:3]
    assert boilerplate.lower() not in tags


def test_the_lang_attribute_decides_only_where_the_text_cannot(tagger):
    assert tagger.tag("<html lang=de-AT><title>Xylo Zork</title><p>Xylo Zork</p>").language == "de"
    assert tagger.tag("<html lang=en><title>Pedalwerk</title><p>Pedalwerk</p>").language == "en"


def test_a_short_page_in_traditional_characters_is_chinese(tagger):
    record = tagger.tag("<title>松林書店</title><h1>兒童圖書</h1><p>松林書店專營兒童圖書，歡迎預約。</p>")
    assert (record.language, record.name) == ("zh", "松林書店")
    assert "兒童圖書" in [keyphrase.text for keyphrase in record.keyphrases]


def test_a_long_menu_of_english_loan_words_does_not_decide_the_language(tagger):
    things = ["Gaming", "Notebooks", "Smart Home", "Streaming", "Wearables", "Business Software", "Home Office"]
    kinds = ["Deals", "News", "Reviews", "Downloads", "Highlights", "Tools", "Shopping Guide", "Best Of", "Insights"]
    menu = "".join(f"<li><a href=/>{thing} {kind}</a>" for thing in things for kind in kinds)
    prose = "Wir prüfen jede Woche neue Geräte in unserem eigenen Labor und sagen Ihnen, welche sich wirklich lohnen. "
    page = f"<title>Technikblick</title><nav>{menu}</nav>" + "".join(f"<p>{n}. {prose}" for n in range(12))
    assert tagger.tag(page).language == "de"
