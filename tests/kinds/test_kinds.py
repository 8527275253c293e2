import json
import random
import time

import pytest

from extraction.page.intake import admit
from extraction.page.kinds.signs import signs
from extraction.record import Document, Record

URL = "https://www.forge.test/"
APP = '<script src="/main.js"></script>'
MENU = "<nav>" + "".join(f'<a href="/{n}">{n}</a>' for n in ("Home", "About", "Maintenance", "Coming soon")) + "</nav>"
PROSE = "<p>We forge gates and railings by hand, and have fitted them all over the county since 1931.</p>"
CONSENT = "<p>We and our partners use device identifiers for personalised ads.</p><p>You may withdraw your consent.</p>"
AGE = "<h1>Are you of legal drinking age?</h1><p>Please enter your date of birth.</p><button>Yes</button>"


def data(value):
    return '<script type="application/json">' + json.dumps(value).replace("</", "<\\/") + "</script>"


def page(title, body="", head=""):
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def judged(html, url=URL, code=None):
    return admit(Document(Record(url=url, http_status=code), html))[0]


JUNK = {
    "blocked": [
        page("Just a moment...", APP),
        page("forge.test", "<h1>forge.test</h1><p>Verifying you are human. This may take a few seconds.</p>"),
        page("", head='<script src="/_Incapsula_Resource?x=1"></script>'),
        '<script>document.cookie = "key=" + solve(); location.reload()</script>Loading...',
        page("Forge", "<p>Your IP is not allowed here. Incident ID: 4711</p>"),
        page("403 Forbidden", "<h1>403 Forbidden</h1><hr>nginx"),
        page("Forge", "<p>Sorry, this site is not available in your country.</p>"),
        page("Forge", "<h1>Your browser is not supported</h1><p>Please get Chrome, Firefox or Safari.</p>"),
        page("Проверка", "<p>Подтвердите, что вы не робот</p>"),
        page("", head='<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">'),
    ],
    "parked": [
        page("forge.test", "<h1>forge.test</h1><p>This domain may be for sale.</p><a href='/'>Related searches</a>"),
        page("Forge.test is for sale | Names Inc", PROSE * 40),
        page("forge.test - forge Resources and Information. This website is for sale!", PROSE * 20),
        page("Domain Expired - www.forge.test", PROSE * 20),
        page("forge.test", "<h1>Diese Domain steht zum Verkauf!</h1>"),
        page("forge.test", "<p>Ce nom de domaine est à vendre.</p>"),
        page("forge.test", "<p>您访问的该域名正在出售，欢迎联系我们。</p>"),
        page("", '<script>window.onload=function(){window.location.href="/lander"}</script>'),
    ],
    "placeholder": [
        page("Welcome to nginx!", "<h1>Welcome to nginx!</h1><p>If you see this page, the server is installed.</p>"),
        page("Apache2 Debian Default Page: It works", PROSE * 25),
        page("Forge – Coming Soon", f"<h1>Forge</h1><p>Leave your email to hear from us.</p>{APP}"),
        page("Forge", "<p>Our website is currently under construction. Please come back later.</p>"),
        page("Account Suspended", "<p>This Account has been suspended.</p>"),
        page("Index of /", "<h1>Index of /</h1><a href='cgi-bin/'>cgi-bin/</a>"),
        page("Forge", f"<h1>Launching Soon</h1><h2>Contact Us</h2><h4>Drop us a line!</h4>{PROSE * 3}"),
        page("Forja", "<h2>Sitio web en construcción</h2>"),
        page("鍛冶屋", "<p>このサイトは現在準備中です。</p>"),
        page("Untitled Document", "FORGE.TEST<br>info@forge.test"),
        "<h1>It works!</h1>",
    ],
    "error_page": [
        page("Page not found - Forge", f"{MENU}<h1>Oops</h1><p>Try a search instead.</p>"),
        page("Database Error", "<h1>Error establishing a database connection</h1>"),
        page("509 Bandwidth Limit Exceeded", "<p>Please try again later.</p>"),
        page("Forge", "<h2>Unexpected Application Error!</h2><h3>Failed to fetch a module</h3>"),
        page("502 Bad Gateway", "<h1>502 Bad Gateway</h1>"),
        page("Forge", "<h1>Pagina non trovata</h1>"),
        page("Hostly Not Found", f"<h1>Hostly Not Found</h1>{APP}"),
        page("WordPress › Erreur", "<p>Il y a eu une erreur critique sur ce site.</p>"),
        "<b>Deprecated</b>: Creation of a dynamic property in <b>/var/www/db.php</b> on line <b>41</b>",
        "<b>Fatal error</b>: Uncaught Error: Call to undefined function in /var/www/index.php:3",
    ],
    "needs_browser": [
        page("Forge", f"{MENU}<div class=content></div><footer>{PROSE}</footer>{APP}"),
        page("Forge", f'<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>{APP}'),
        page("Forge", f"{MENU}<div id=__next><main><img src=/spinner.gif></main></div>{APP}"),
        page("Forge", f"<div id=root></div><h1>Your browser is not supported</h1>{APP}"),
        page("Forge", f"<app-root>Loading...</app-root>{APP}"),
        page("Forge", f'{MENU}<div id="app"></div>{APP}'),
        page("Forge", "<h1>{{ name }}</h1><p>{{ intro }}</p><p>{{ more }}</p>" + APP),
        page("Forge", f"{MENU * 80}<main></main><footer><p>Forge Ltd, 1 Anvil Road, Leeds</footer>{APP}"),
        page("Forge", f"{MENU}<div id=gates></div><script>fill('gates')</script>"),
        page("Forge", f"<div id=root></div><div>{CONSENT}</div>{APP}"),
        page("Forge", f"<div id=root></div>{data({'i18n': {'text': PROSE * 4}, 'title': 'Iron gates'})}{APP}"),
        page("Forge", f"<p>Bitte aktivieren Sie JavaScript.</p>{APP}"),
        page("Forge", f"<div id=root></div><p>Votre navigateur n'est pas à jour. Veuillez en changer.</p>{APP}"),
        page("Forge", f"<div id=app><img src=logo.svg><p>Getting things ready for you</p></div>{APP}"),
        page("Forge", f"<h1>Forge</h1>{MENU}<main></main><div>Free delivery on all orders over £50</div>{APP}"),
        page("Forge", f"<div id=root>{MENU}<span role=progressbar></span></div>{APP}"),
        page("Forge", f"{MENU}<forge-site></forge-site><script type=module src=/site.js></script>"),
    ],
    "gated": [
        page("Sign in · Forge", "<p>You need to sign in first.</p><a href=/sso>Continue with SSO</a>"),
        page("Forge", f"<h1>Before you continue</h1>{CONSENT}<button>Accept all</button>{APP}"),
        page("Forge", "<p>Wir und unsere Partner verwenden Cookies.</p><button>Alle akzeptieren</button>"),
        page("Forge Ales", f"<h2>Small batches since 1931</h2>{AGE}<div id=root></div>{APP}"),
        page("Forge", "<h1>Avez-vous l'âge légal ?</h1><a href='/oui'>Oui</a>"),
        page("Sign in - Forge", "<form><label>Email</label><input><button>Next</button></form>"),
        page("Forge", "<form><label>Benutzer</label><input><label>Passwort</label><input type=password></form>"),
        page(
            "Forge",
            "<form><input type=password></form><a href=/a>Unohtuiko se sinulta taas? Tilaa tästä uusi.</a>",
        ),
        page("Forge", "<h2>Wir brauchen Ihre Zustimmung</h2><button>Einverstanden</button>"),
        page("Forge", f"{AGE * 2}<p>{'Distilled from grain and bottled by Forge Spirits of Leeds. ' * 2}</p>"),
        page("Forge", "<p>Domain and user<input><input type=password><p>This is a private computer, not a shared one"),
        page("Forge", f"{CONSENT}<label>Counts</label><p>{'Lets us count the visits. ' * 4}<button>I agree</button>"),
        page("Forge", f"<h1>One thing</h1><p>We use cookies {'to tailor adverts and ' * 8}more.<button>Fine</button>"),
        page("Sign in to Forge Cloud", "<input type=email><p>New here? Ask your team for an invitation.</p>"),
        page("Forge", "<h1>Forge</h1><p>Please sign in to continue.</p><a href=/g>Sign in with Google</a>"),
        page("Forge", "<h1>Você tem 18 anos?</h1><a href=/a>Sim</a><p>Beba com moderação. " + "Venda proibida. " * 8),
        page(
            "Forge",
            "<h1>Before you continue</h1><p>We use cookies.<h3>Purposes</h3><ul><li>deliver the services"
            "<li>track outages and protect against spam, fraud and abuse of any kind</ul><button>Accept all</button>",
        ),
        page("Forge", f"<h1>Forge is part of the Anvil family of brands</h1>{CONSENT * 5}<button>Go on</button>"),
        page(
            "Forge News",
            "<h1>Pick a way to read</h1><p>Advertising and tracking pay our reporters. Or subscribe, and no partner "
            "sees your data.</p><button>Accept tracking</button><a href=/pay>Subscribe</a>",
        ),
        page("Bryggeri", "<h1>Har du fyllt 25?</h1><p>Här finns alkohol för äldre.</p><button>Jag är 25</button>"),
        page("Tools", "<p>This tool is protected. A one-time code goes to your account.<button>Send a code</button>"),
    ],
    "no_text": ["", page("", "<img src='a.png'>"), page("Home")],
}
CONTENT = [
    page(
        "Clear",
        "<h1>Cookie consent, done lawfully</h1><p>We audit trackers and write privacy policies. Our solicitors also "
        "guard your data.</p><a href=/contact>Contact</a><div class=cookie-bar>Essential cookies<button>OK</button>",
    ),
    page(
        "Ironworks",
        "<h1>Lift more.</h1><p>Eight racks and coaching for beginners, open all night. Minimum age 16.</p>"
        "<dialog><h2>Sign in</h2><input type=password></dialog>",
    ),
    page(
        "Troop 88",
        f"{MENU}<h1>Troop 88, Maple Falls</h1><p>We meet on Mondays and camp once a month. Parents must log in."
        "</p><input type=password>",
    ),
    page(
        "Anglers",
        "<input type=password><button>Login</button><h1>Latest topics</h1><a href=/1>Pike feed well after the rain</a>"
        "<br><a href=/2>Results of the winter league</a>",
    ),
    page("Forge", f"<nav><a href=/about>About</a></nav><h1>Tomorrow, today.</h1><div>{CONSENT}<button>OK</button>"),
    page("Nord", f"{MENU}<h2>Timber houses</h2><img src=a.jpg><div></div><script type=module src=/a.js></script>"),
    page("Rose", f"{MENU}<h1>Custom tattoos</h1><p>You must be 18 or older.</p><button>Book now</button>"),
    page("Crumb", f"<h1>Fresh cookies</h1><p>These cookies ship nationwide in tins.<div class=cookie-bar>{CONSENT}"),
    page("Roxy", "<h1>Independent cinema</h1><h2>Now showing</h2><a href=/a>Perfect Days</a><h2>Coming soon</h2>"),
    page("Dock", f"<h1>Loading docks and ramps</h1><p>Loading bay equipment for warehouses.</p>{APP}"),
    page(
        "Still",
        "<h1>Cocktail bar</h1><p>Rare whiskies and live jazz on Fridays. You must be over 21 to come in after nine.",
    ),
    page(
        "Clear",
        "<h1>Audits</h1><p>We value your privacy, and check how your partners use cookies and device identifiers.",
    ),
    page(
        "Lakeside",
        f"{MENU}<h2>Member login</h2><input type=password><h1>Banking for teachers</h1><h3>Loans for new and used cars",
        "<meta name=description content='A credit union for teachers in Ohio, with loans, mortgages and savings.'>",
    ),
    page("Luigi", f"<h2>Wood-fired pizza in Bath</h2><p>Fresh pasta and Sicilian wine.</p><div id=app></div>{APP}"),
    page("Forge", f"<div class=dialog-off-canvas>{MENU}{PROSE}</div>{APP}"),
    page("Forge", f"{MENU}<h1>Iron gates</h1><div class=cookie-bar>{CONSENT}</div>"),
    page(
        "Crumb",
        "<p>We use cookies.</p><button>Accept all</button><h1>Cookies</h1><p>We bake oat cookies by hand daily.",
    ),
    page("Forge", f"{MENU}<h1>Iron gates</h1>{PROSE}<label>Password</label><input type=password>"),
    page("Agely", "<h1>Age verification for shops</h1><p>Check the date of birth of each buyer."),
    page("Forge Ales", f"{MENU}<h1>Pale ales</h1><footer>Only for those of legal drinking age.</footer>"),
    page("Forge", f"{MENU}<main></main><script src=https://www.googletagmanager.com/gtag/js></script>"),
    page("Forge", f"<p>We forge iron gates.</p>{APP * 5}"),
    page("Forge", f'<div id="root"><h1>Forge</h1>{PROSE}</div><noscript>Please enable JavaScript.</noscript>{APP}'),
    page("Forge", f'{MENU}<div id="fb-root"></div>{APP}'),
    page("Forge | Maintenance", f"{MENU}<h1>Maintenance</h1>{PROSE}"),
    page("Forge", "<p>We are no longer in Leeds, but still forge iron gates, now in York.</p>"),
    page("Forge", "<p>Forge no longer takes orders at this location. Visit us in York for iron gates.</p>"),
    page("Forge", f"{PROSE}<p>Our second workshop is coming soon.</p>"),
    page("Forge", f"{PROSE * 3}<h2>Coming soon</h2><p>Fire baskets.</p>"),
    page("Brick & Co", "<h1>Builders</h1><p>We have forty homes under construction in Leeds, and more for sale.</p>"),
    page("Forge", f"<h3>You are using an outdated browser</h3>{PROSE}"),
    page("Vulcan", "<p>Call us.</p><p>Located outside of the United States? See our offices abroad.</p>"),
    page("Error 404 Brewing", "<p>Craft lager and stout, brewed in Leeds for people who like to get lost.</p>"),
    page(
        "Premium domains for sale | Names Inc", "<h1>Find a domain for sale</h1><p>We broker and park domain names.</p>"
    ),
    page("Names Inc", "".join(f"<p>{name}.test is for sale. Buy this domain</p>" for name in ("ab", "cd", "ef", "gh"))),
    page(
        "Wall: firewalls",
        "<p>We stop bots with no CAPTCHA and no “checking your browser before” page. Access denied.</p>",
    ),
    page("Why you have been blocked, and what our firewall does about it", PROSE * 25),
    page("Forge", PROSE, '<script src="/_Incapsula_Resource?x=1"></script>'),
    page("Forge", PROSE + "<script>if (mobile) location.href = '/m'</script>"),
    page("Forge", PROSE, '<meta http-equiv="refresh" content="300">'),
    page("Forge", PROSE, '<meta http-equiv="refresh" content="1800; url=/logout">'),
    page("Forge", PROSE, f'<meta http-equiv="refresh" content="5; url={URL}#top">'),
    page("Forge", PROSE, '<meta http-equiv="refresh" content="0; url=javascript:alert(1)">'),
    page("Forge", PROSE, '<noscript><meta http-equiv="refresh" content="0; url=/no-js"></noscript>'),
    page("鍛冶屋", f"<p>私たちは手作りの鉄の門を作っています。</p>{APP * 5}"),
]


@pytest.mark.parametrize(("status", "html"), [(status, html) for status, pages in JUNK.items() for html in pages])
def test_junk(status, html):
    record = judged(html)
    assert record.status == status
    assert record.detail


@pytest.mark.parametrize("html", CONTENT)
def test_content_that_looks_like_junk(html):
    assert judged(html).status == "ok"


def test_only_a_challenge_outranks_an_http_error():
    assert judged(JUNK["blocked"][0], code=403).status == "blocked"
    assert judged(page("403 Forbidden"), code=403).status == "http_error"
    assert judged(JUNK["parked"][0], code=404).status == "http_error"


def read(html):
    record, found = admit(Document(Record(url=URL), html))
    assert record.status == "ok"
    return " ".join(found.fragments)


@pytest.mark.parametrize("gate", [AGE, CONSENT * 3])
@pytest.mark.parametrize("wrapper", ["<div>", "<div id=site hidden>", "<div class=x style='display:none'>"])
@pytest.mark.parametrize("times", [2, 30])
def test_what_lies_behind_an_overlay_is_read_without_it(gate, wrapper, times):
    text = read(page("Forge", f"<div class=overlay>{gate}</div>{wrapper}<h2>Iron gates</h2>{PROSE * times}</div>"))
    assert "railings" in text
    assert not any(word in text for word in ("drinking", "birth", "identifiers", "consent"))


@pytest.mark.parametrize(
    "carrier",
    [
        lambda lines: data({"props": {"footer": {"text": "Wholly unrelated"}, "html": "<p>".join(lines) + "</p>"}}),
        lambda lines: data({"@type": "Organization", "description": " ".join(lines)}),
        lambda lines: f"<script>window.__STATE__ = {json.dumps({'parts': [{'body': x} for x in lines]})};</script>",
        lambda lines: f"<noscript><p>{'<p>'.join(lines)}<p>Please enable JavaScript.</noscript>",
    ],
)
def test_a_shell_s_data_spares_the_browser(carrier):
    lines = [
        f"We forge {ware} by hand, and have fitted them all over the county since 1931."
        for ware in ("gates", "rails", "stairs")
    ]
    text = read(page("Forge", f"{MENU}<div id=root></div>{carrier(lines)}{APP}"))
    assert text == f"Forge {' '.join(lines)} Home About Maintenance Coming soon"


def test_an_iframe_s_own_markup_is_read_if_it_is_the_content():
    frame = f'<iframe srcdoc="<title>Frame</title>{PROSE}"></iframe>'
    assert "railings" in read(page("Forge", MENU + frame + APP))
    assert "railings" not in read(page("Forge", "<p>We bake bread and cakes every day.</p>" * 10 + frame))
    assert "railings" not in read(page("Forge", f"<p>We bake bread and cakes every day.</p><div hidden>{frame}</div>"))


def test_what_a_browser_left_is_no_shell():
    html = page("Forge", f"{MENU}<main></main>{APP}")
    assert admit(Document(Record(url=URL, rendered=True), html))[0].status == "ok"


def test_plain_text_has_no_kind():
    assert admit(Document(Record(), text="This domain is for sale."))[0].status == "ok"


@pytest.mark.parametrize(
    "html",
    [
        *(
            page("", head=f'<meta HTTP-EQUIV="Refresh" content="{content}">')
            for content in ("0;URL='/en/'", "0; url = en/", "2.5, en/", "10; https://www.forge.test/en/")
        ),
        page("Forge", PROSE * 100, '<meta http-equiv="refresh" content="0; url=/en/">'),
        page("", head='<base href="/en/x"><meta http-equiv="refresh" content="0; url=./">'),
        '<frameset cols="200,*"><frame src="menu.html"><frame src="/en/"><noframes>No frames</noframes></frameset>',
        '<frameset rows="100%,*"><frame src="/en/"><frame src="blank.html"></frameset>',
        '<frameset rows="80,*"><frame src="top"><frameset cols="20%,80%"><frame src=m><frame src="/en/"></frameset>',
        page("", "<script>window.location.href = '/en/';</script><a href=/en/>Click here</a>"),
        page("", "<script>setTimeout(function() { location.replace('/en/') }, 500)</script>"),
        page("", "<script>window.onload = function() { location.href = '/en/'; };</script>"),
        page("Forge", '<iframe src="/en/" height=900></iframe>'),
        page("Forge", '<iframe src="/pixel" height=0></iframe><iframe class="whole" src="/en/"></iframe>'),
        page("Forge", '<iframe src="/en/" style="width:100%; height:100vh"></iframe>'),
    ],
)
def test_forwarding(html):
    record = judged(html)
    assert (record.status, record.redirect_to) == ("redirect", "https://www.forge.test/en/")


@pytest.mark.parametrize(
    "html",
    [
        page("", "<script>document.cookie = 'a=b'; window.location.href = '/en/'</script>"),
        page("Forge", f"{MENU}<p>If nothing happens, <a href=/x>click here</a>.<script>location = next()</script>"),
        page("Forge", "<p>You will be redirected to our new site.</p><script>location.replace(next())</script>"),
        page("Forge", "<script>window.open('/en/', '_self')</script><a href=/en/>Click here</a>"),
        page("Forge", f"<h1>Redirecting…</h1>{APP}"),
        page("Forge", "<p>Taking you to our shop</p><script>location = base + '/shop'</script>"),
        "<body onload=\"location='/en/'\"></body>",
    ],
)
def test_a_script_that_does_more_than_forward_has_no_target(html):
    record = judged(html)
    assert (record.status, "redirect_to" in record.to_dict()) == ("redirect", False)


def test_a_relative_target_needs_the_page_s_url():
    record = judged(page("", head='<meta http-equiv="refresh" content="0; url=/en/">'), url=None)
    assert (record.status, "redirect_to" in record.to_dict()) == ("redirect", False)
    assert "/en/" in record.detail


def test_no_sign_in_the_body_outweighs_a_page_of_prose():
    known = signs()
    for said in random.Random(0).sample(sorted({*known.headlines, *known.labels, *known.markers}), 100):
        assert judged(page("Forge", f"<h1>{said}</h1>{PROSE * 6}")).status == "ok", said


def test_unclosed_braces_take_little_time():
    start = time.process_time()
    judged(page("Forge", f"<div id=root></div><noscript>{'{{' * 90_000}</noscript>{APP}"))
    assert time.process_time() - start < 2


def test_broken_markup_raises_nothing():
    chance = random.Random(0)
    pieces = ["<frameset rows=", "<frame src=", "'", '"', ">", "*", ",", "0", "%", ";", "url=", "http://[", "<title>"]
    pieces += ["<meta http-equiv=refresh content=", "<base href=", "<script>", "</script>", "é", "中", "9" * 5000, " "]
    for _ in range(1500):
        record = judged("".join(chance.choices(pieces, k=chance.randint(1, 12))))
        assert not record.redirect_to or record.redirect_to.startswith("http")
