"""Host names, by the public suffix list that the publicsuffixlist package bundles."""

from functools import cache
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # Encoding every rule takes longer than decoding each host.


def _unicode(host: str) -> str:
    host = host.lower().rstrip(".")
    try:
        return host.encode("ascii").decode("idna") if "xn--" in host else host
    except UnicodeError:
        return host


def _is_address(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def registrable_domain(host: str) -> str:
    """The part of a host that one owner holds, in Unicode: "shop.acme.co.uk" gives "acme.co.uk"."""
    host = _unicode(host)
    return host if _is_address(host) else _suffixes().privatesuffix(host) or host


def host_of(url: str | None) -> str:
    """The host of a URL or a bare domain; empty if there is none."""
    try:
        return urlsplit(url if "//" in url else f"//{url}").hostname or "" if url else ""
    except ValueError:
        return ""


def site_name(url: str | None) -> str:
    """The host without "www." and its public suffix: "https://www.acme.co.uk/" gives "acme"."""
    host = _unicode(host_of(url)).removeprefix("www.")
    return "" if _is_address(host) else host.removesuffix(f".{_suffixes().publicsuffix(host)}")
