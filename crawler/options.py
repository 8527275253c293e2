"""The options of fetching."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any, Self
from urllib.parse import quote, unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

from extraction.errors import SitetagsError
from extraction.options import Options, number, one_of, option

USER_AGENT = "sitetags (keyphrase crawler)"
_USUAL_PORTS = {"http": 80, "https": 443}


def networks(value: Any) -> tuple[IPv4Network | IPv6Network, ...]:
    listed = value if isinstance(value, list | tuple) else [value]
    try:
        return tuple(ip_network(part, strict=False) for each in listed for part in str(each).replace(",", " ").split())
    except ValueError:
        raise ValueError("networks such as 10.0.0.0/8,127.0.0.1") from None


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def name_server(value: Any) -> str:
    """HOST:PORT, with an IPv6 address in brackets."""
    text = str(value).strip()
    with suppress(ValueError):
        parts = urlsplit(f"//[{text}]" if text.count(":") > 1 and "[" not in text else f"//{text}")
        if parts.hostname and not parts.path:
            return host_and_port(parts.hostname, parts.port or 53)
    raise ValueError("a name server such as 192.0.2.1 or 127.0.0.1:5353")


def proxy_url(value: Any) -> str:
    """With its port and its escapes spelled out, so that libcurl and the browser's proxy read it alike."""
    text = str(value).strip()
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"http://{text}")
        if parts.scheme in _USUAL_PORTS and parts.hostname and parts.port != 0 and "".join(parts[2:]) in ("", "/"):
            login, at, _ = parts.netloc.rpartition("@")
            port = parts.port or _USUAL_PORTS[parts.scheme]
            return f"{parts.scheme}://{quote(unquote_to_bytes(login), ':')}{at}{host_and_port(parts.hostname, port)}"
    raise ValueError("an HTTP proxy such as http://user:password@proxy.example:3128")


@cache
def _environment_proxies() -> dict[str, str]:
    """One that we can't use is an error, since going without it would show the user's own address."""
    named, proxies = getproxies(), {}
    for scheme in ("http", "https"):
        if (name := scheme if scheme in named else "all") in named:
            try:
                proxies[scheme] = proxy_url(named[name])
            except ValueError as wanted:
                raise SitetagsError(f"{name.upper()}_PROXY must be {wanted}; change it or unset it.") from None
    return proxies


def header_text(value: Any) -> str:
    if not re.fullmatch("[ -~]*[!-~][ -~]*", str(value)):
        raise ValueError("one line of ASCII text")
    return str(value).strip()


_port = number(int, 1, 65535)


@dataclass(frozen=True, kw_only=True)
class CrawlOptions(Options):
    """crawling"""

    concurrency: int = option(256, number(int, 1, 10_000), "N", "sites fetched at once")
    per_address: int = option(8, number(int, 1, 10_000), "N", "sites fetched at once from one IP address")
    timeout: float = option(30, number(float, 0.1, 3600), "SECONDS", "the time allowed for a whole site")
    max_outage: float = option(300, number(float, 0), "SECONDS", "how long to pause when your own network is down")
    browser: str = option("auto", one_of("auto", "always", "never"), "auto|always|never", "when to use Chromium")
    chromium: str | None = option(None, str, "PATH", "the browser, if it is not found by itself")
    user_agent: str = option(USER_AGENT, header_text, "TEXT", "how the crawler names itself")
    proxy: str | None = option(None, proxy_url, "URL", "fetch through this HTTP proxy, whatever HTTPS_PROXY says")
    dns: str | None = option(None, name_server, "HOST[:PORT]", "ask this name server, not the system's")
    allow_network: tuple[IPv4Network | IPv6Network, ...] = option(
        (), networks, "CIDR,...", "non-public networks that may be crawled"
    )
    http_port: int = option(80, _port, "PORT", "connect here in place of port 80")
    https_port: int = option(443, _port, "PORT", "connect here in place of port 443")

    @classmethod
    def from_settings(cls, settings: Mapping[Any, Any]) -> Self:
        return super().from_settings({"SITETAGS_USER_AGENT": settings.get("USER_AGENT"), **settings})

    def real_port(self, port: int) -> int:
        return {80: self.http_port, 443: self.https_port}.get(port, port)

    @property
    def proxies(self) -> dict[str, str]:
        """By scheme: --proxy, or else those of HTTP_PROXY, HTTPS_PROXY and ALL_PROXY."""
        return dict.fromkeys(("http", "https"), self.proxy) if self.proxy else _environment_proxies()

    def proxy_for(self, scheme: str, host: str) -> str | None:
        proxy = self.proxies.get(scheme)
        return None if proxy and not self.proxy and proxy_bypass(host) else proxy
