"""A site's identity: what a cell or a URL names, which spellings are one site, and who owns its host."""

import ipaddress
import re
from contextlib import suppress
from functools import cache
from itertools import filterfalse
from urllib.parse import quote

import idna
from msgspec import Struct
from msgspec.structs import replace
from publicsuffixlist import PublicSuffixList

MAX_INPUT_LENGTH = 2048

_PARTS = re.compile(r"(?:(?P<scheme>[a-z][a-z0-9+-]*)://|//)?(?P<authority>[^/?#]*)(?P<path>[^#]*)", re.IGNORECASE)
_AUTHORITY = re.compile(r"(?P<host>\[.*\]|[^:]*)(?::(?P<port>[0-9]*))?")
_LABEL = r"(?!-)[a-z0-9_-]{1,63}(?<!-)"
_HOSTNAME = re.compile(rf"(?:{_LABEL}\.)*(?=[a-z][a-z0-9]){_LABEL}")
_SITE_SIGN = re.compile(
    r"[.。](?:[a-zA-Z][a-zA-Z0-9]|[^\x00-\x7f])|\.\d+\.|:\S*[:/]|localhost:"
)  # Most other cells are told quickly.
_UNTIDY = re.compile(r"(?i)[\s,;|)]|tps?/|[./]https?:")
_MISTYPED_SCHEME = re.compile(r"(?i)(?<![\w./=-])(?:(?:www\.)?h*t+p+(s?)(?:[:;.]? ?[/\\]+:?|:) ?)+(?:\*\.)?")
# In a path, a comma or a semicolon belongs to the URL, unless another URL plainly starts there.
_PIECE = re.compile(
    r"""(?i)(?:[a-z]{2,9}://)?[^\s,;|/?()\[\]<>"“”^，、]+"""
    r"""(?:[/?](?:[^\s,;|()<>"“”\]]|\(\w+\)|(?<!/)[,;](?!\s|$|https?:|www\.))*)?"""
)
# After other words, "acme corp.com" may be one name with a stray space, and corp.com is someone else.
_INTRODUCED = re.compile(r"""(?i)(?:^|[:(\[<>"“|,;/–—\n]|\s-|\b(?:at|see|visit|now|use|to|or|and|www\.?))\s*$""")
_REMARK = re.compile(r"\s+[-(\[–—#]|/\s|\)$|\n")
_RESERVED_ENDINGS = (".test", ".example", ".invalid", ".localhost", ".local", ".internal")
_PLATFORM = re.compile(
    r"(?:facebook|instagram|linkedin|twitter|youtube|tiktok|pinterest|snapchat|threads|reddit|xing|weibo|whatsapp"
    r"|vimeo|twitch|soundcloud|spotify|flickr|behance|dribbble|patreon|github|gitlab|wikipedia|google|amazon|ebay|etsy"
    r"|alibaba|aliexpress|taobao|rakuten|shopee|lazada|mercadoli[bv]re|allegro|indiamart|yelp|tripadvisor|trustpilot"
    r"|foursquare|nextdoor|houzz|thumbtack|yellowpages|pagesjaunes|gelbeseiten|airbnb|opentable|doordash|ubereats"
    r"|grubhub|deliveroo|eventbrite|meetup|calendly|doctolib|zillow|upwork|fiverr|kickstarter|crunchbase|wellfound"
    r"|zoominfo|glassdoor|salesforce|hubspot)\..+"
    r"|(?:x|fb|vk|medium|booking|indeed|yell|angi|force|apple|naver|walmart)\.com|(?:t|wa|fb|m|line|about)\.me"
    r"|youtu\.be|linktr\.ee|bsky\.app|ok\.ru|g\.page|goo\.gl|bit\.ly|angel\.co|bbb\.org|discord\.(?:gg|com)"
)
_TRACKING = re.compile(r"(?i)(?:utm_\w+|[gd]clid|[gw]braid|fbclid|msclkid|yclid|igshid|srsltid|mc_[ce]id|y_source)=")
_URL_CHARACTERS = "/?%:@!$&'()*+,;=[]~"


class Site(Struct, frozen=True):
    """An input, and either where it points or the `problem` with it."""

    input: str
    scheme: str | None = None
    host: str = ""  # Lower case and ASCII. An IPv6 address has no brackets.
    port: int | None = None
    path: str = "/"  # With any query, percent-encoded.
    problem: str | None = None
    note: str | None = None  # For the record's `detail`, whatever becomes of the site.

    @property
    def domain(self) -> str | None:
        """For the record."""
        return self.host or None

    @property
    def key(self) -> str:
        """The same for all spellings of the site: the domain without `www.`, and any port and path."""
        host = self.host.removeprefix("www.") if self.host.count(".") > 1 else self.host
        port = "" if self.port in (None, 80, 443) else f":{self.port}"
        return (f"[{host}]" if ":" in host else host) + port + self.path.rstrip("/")


def parse_site(text: str) -> Site:
    """The site that a cell plainly names, through a mistyped scheme or a remark. Of several, the first."""
    whole = _exactly(text)
    if len(text) > MAX_INPUT_LENGTH or not (whole.problem or _UNTIDY.search(text)):
        return whole
    mended = _MISTYPED_SCHEME.sub(lambda found: f"http{found[1].lower()}://", text)
    is_mistyped = mended.lower() != text.lower()
    sites: dict[str, Site] = {}
    for piece in _PIECE.finditer(mended):
        site = _exactly(piece[0].strip("'*.:!").removeprefix("@"))
        is_plain = site.scheme or _INTRODUCED.search(mended[: piece.start()][-20:]) or piece[0].startswith("www.")
        if not site.problem and (site.scheme or has_known_ending(site.host)) and (is_plain or sites):
            sites.setdefault(site.key, site)
    if not sites or (len(sites) == 1 and not whole.problem and not _REMARK.search(text) and not is_mistyped):
        return whole
    first, *others = sites.values()
    note = f"The input names {len(sites)} sites, and this is the first." if others else None
    return replace(first, input=text, note=note)


def is_site(text: str) -> bool:
    """Whether the text is one domain or URL and nothing else."""
    return (
        bool(_SITE_SIGN.search(text, 0, MAX_INPUT_LENGTH)) and not _exactly(text).problem and not parse_site(text).note
    )


def _exactly(text: str) -> Site:
    try:
        if len(text) > MAX_INPUT_LENGTH:
            raise ValueError(f"It is longer than {MAX_INPUT_LENGTH:,} characters.")
        return _parse(text)
    except ValueError as problem:
        return Site(text, problem=str(problem))


def _parse(text: str) -> Site:
    parts = _PARTS.match(text.rstrip(",;").strip("\"'<> "))
    assert parts  # Every part is optional.
    scheme = parts["scheme"] and parts["scheme"].lower()
    if scheme not in (None, "http", "https"):
        raise ValueError(f"Only HTTP and HTTPS are fetched, not {scheme}.")
    authority = parts["authority"]
    if "@" in authority:
        raise ValueError("The URL holds a user name." if scheme else "It is an email address, not a domain.")
    split = _AUTHORITY.fullmatch(authority)
    host = _normal_host(split["host"] if split else authority)
    port = int(split["port"]) if split and split["port"] else None
    if port is not None and not 0 < port < 65536:
        raise ValueError("Its port is not between 1 and 65535.")
    if not (scheme or "." in host or ":" in host or host == "localhost"):
        raise ValueError("It is not a domain: it has no dot.")
    path = quote(parts["path"].removeprefix("/"), _URL_CHARACTERS) if parts["path"] else ""
    return Site(text, scheme, host, port, "/" + path)


def _normal_host(host: str) -> str:
    with suppress(ValueError):
        name = (host.lower() if host.isascii() else idna.encode(host, uts46=True).decode()).removesuffix(".")
        if len(name) <= 253 and _HOSTNAME.fullmatch(name):
            return name
        if "%" not in name:
            return str(ipaddress.ip_address(name.removeprefix("[").removesuffix("]")))
    raise ValueError("It is not a domain or a URL.")


def site_key(text: str) -> str:
    """The same for all spellings of a site. A text that names none is its own key."""
    site = parse_site(text)
    if site.problem:
        return text
    address, _, query = site.key.partition("?")
    query = "&".join(filterfalse(_TRACKING.match, query.split("&")))
    return f"{address}?{query}" if query else address.rstrip("/")


def host_of(url: str | None) -> str:
    """The host of a URL or a bare domain; empty if there is none."""
    return _exactly((url or "").strip().partition("?")[0]).host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # Encoding every rule takes longer than decoding each host.


def _unicode(host: str) -> str:
    host = host.lower().rstrip(".")
    try:
        return host.encode("ascii").decode("idna") if "xn--" in host else host
    except UnicodeError:
        return host


def is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def has_known_ending(host: str) -> bool:
    known = host.endswith(_RESERVED_ENDINGS) or _suffixes().privatesuffix(_unicode(host), accept_unknown=False)
    return bool(known) or is_address(host)


def is_real_site(text: str) -> bool:
    """As `is_site`, but not of "Node.js", which has only the form of one."""
    return is_site(text) and has_known_ending(host_of(text))


def is_platform(host: str) -> bool:
    """Whether the host is a known social network, marketplace or directory, whose pages stand for other people."""
    return bool(_PLATFORM.fullmatch(registrable_domain(host)))


def registrable_domain(host: str) -> str:
    """The part of a host that one owner holds, in Unicode: "shop.acme.co.uk" gives "acme.co.uk"."""
    host = _unicode(host)
    return host if is_address(host) else _suffixes().privatesuffix(host) or host


def is_same_site(url: str | None, other: str | None) -> bool:
    return registrable_domain(host_of(url)) == registrable_domain(host_of(other))


def site_name(url: str | None) -> str:
    """The host without "www." and its public suffix: "https://www.acme.co.uk/" gives "acme"."""
    host = _unicode(host_of(url)).removeprefix("www.")
    return "" if is_address(host) else host.removesuffix(f".{_suffixes().publicsuffix(host)}")
