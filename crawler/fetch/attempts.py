"""Finding a homepage: the spellings of its address, in the order to try them."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from scrapy.http import Response
from yarl import URL

from crawler.fetch.client import Client
from crawler.fetch.failure import FetchError, Stage, TunnelError
from crawler.fetch.limits import Clock
from crawler.fetch.tls import Trust
from extraction.identity import Site, is_address

_FINAL = ("robots_denied", "not_html", "too_large", "needs_browser")  # The site was found, and this is its answer.


class Attempt(NamedTuple):
    url: URL
    trust: Trust = Trust.ANY
    is_fallback: bool = False  # Made only if a valid certificate was not to be had there.
    is_only: bool = True  # Then no time is kept back for others.


def attempts_for(site: Site) -> Iterator[Attempt]:
    """A bad certificate for another name comes after plain HTTP, since the page behind it is often another site's."""
    bare = site.host.removeprefix("www.")
    others = [] if is_address(site.host) or "." not in bare else [f"www.{bare}" if bare == site.host else bare]
    hosts = [f"[{site.host}]" if ":" in site.host else site.host, *others]
    https, http = [("https", 443, Trust.VALID), ("https", 443, Trust.OWN_NAME)], [("http", 80, Trust.ANY)]
    preferred = http + https if site.scheme == "http" or site.port == 80 else https + http
    for (scheme, usual_port, trust), host in product([*preferred, ("https", 443, Trust.ANY)], hosts):
        port = "" if site.port in (None, usual_port) else f":{site.port}"
        url = URL(f"{scheme}://{host}{port}{site.path}", encoded=True)
        yield Attempt(url, trust, is_fallback=scheme == "https" and trust < Trust.VALID, is_only=False)


def out_of_time(clock: Clock) -> FetchError:
    return FetchError("timeout", f"The site took longer than {clock.seconds:g} seconds.", Stage.REQUEST)


async def find_page(client: Client, clock: Clock, attempts: Iterable[Attempt]) -> Response:
    """The first page that an attempt reaches. Failing that, the failure of the one that got furthest."""
    failures: list[tuple[tuple[bool, Stage], FetchError]] = []
    for attempt in attempts:
        if attempt.is_fallback and attempt.url.origin() not in client.route.untrusted:
            continue
        replies = client.replies
        try:
            async with clock.running():
                return await client.page(attempt.url, attempt.trust, patient=attempt.is_only)
        except TimeoutError:
            failure = out_of_time(clock)
        except FetchError as error:
            if error.status in _FINAL:
                raise
            failure = error
        failures.append(((client.replies > replies or failure.stage is Stage.REPLY, failure.stage), failure))
        if not clock.left or (failure.response and failure.response.status == 429):
            break
    # Over plain HTTP, a proxy's error looks like the site's own.
    refusals = {each.code for _, each in failures if isinstance(each, TunnelError)}
    failures = [each for each in failures if not ((reply := each[1].response) and reply.status in refusals)]
    raise max(failures, key=lambda each: each[0])[1]
