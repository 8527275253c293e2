"""Whether a request that failed is made again, when, and asking for which language."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import monotonic, time

from scrapy.http import Response

from crawler.fetch.failure import FetchError
from crawler.fetch.limits import Address
from crawler.fetch.pace import backoff
from crawler.options import CrawlOptions
from extraction.record import may_pass

_CROWD = 4  # So many sites told to slow down, with no page between, speak for their address.
_SECONDS_ON_ONE_SITES_WORD = 5
_MAX_SECONDS_OF_WAITING = 300
_DROPPED = 0  # In place of a status.
_REFUSALS = (429, 503, _DROPPED)  # The ways in which servers limit a rate.
_TRIES_IF_REFUSED, _OTHER_TRIES = (3, 5, 12), (2, 2, 3)  # By the strain on the address.
# Naming a language could change that of the page, so none is sent until a site fails as those do that need one.
_LANGUAGES = {"*": (400, 403, 406, 500, _DROPPED), "en-US,en;q=0.9": (400, 406, 500)}


def _retry_after(response: Response) -> float:
    asked = (response.headers.get("Retry-After") or b"0").decode("latin-1")
    with suppress(ValueError):
        return max(0, float(asked))
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(asked).timestamp() - time())
    return 0


class Retries:
    """One site's. Its tries are counted over all its spellings, until one passes."""

    def __init__(self, options: CrawlOptions) -> None:
        self.language: str | None = None
        self._options = options
        self._untried = dict(_LANGUAGES)
        self._tries, self._waited = 0, 0.0
        self._failed_at: float | None = None

    def pause_after(
        self, outcome: Response | FetchError, address: Address, *, is_robots: bool, in_haste: bool
    ) -> float | None:
        """The seconds until the request is made again; None if it is not to be."""
        if isinstance(outcome, FetchError) and not outcome.may_pass:
            return None
        status = outcome.status if isinstance(outcome, Response) else _DROPPED
        if isinstance(outcome, Response) and not may_pass(status) and "partial" not in outcome.flags:
            if status < 400 or is_robots:
                address.pace.passed(self._failed_at)
                address.refused = address.refused if is_robots else 0
                self._tries, self._failed_at = 0 if self._failed_at else self._tries, None
                return None
            return 0 if self._change_language(status) else None
        if self._change_language(status):
            return 0
        pause = self._pause(status, _retry_after(outcome) if isinstance(outcome, Response) else 0, address)
        if pause is None or in_haste:
            self._failed_at = None
            return None
        self._failed_at, self._waited = monotonic(), self._waited + pause
        return pause

    def _change_language(self, status: int) -> bool:
        """One that did not help is taken back."""
        if status in _LANGUAGES["*"]:
            self.language = next((name for name, statuses in self._untried.items() if status in statuses), None)
            return bool(self._untried.pop(self.language or "", None))
        return False

    def _pause(self, status: int, asked: float, address: Address) -> float | None:
        self._tries += 1
        if self._waited + asked > _MAX_SECONDS_OF_WAITING:
            return None
        is_first = self._tries == 1
        address.refused += is_first and status == 429
        is_crowded = status == 429 and address.refused >= min(_CROWD, self._options.per_address)
        strain = 2 if is_crowded else address.pace.strain
        if status in (429, 503) and strain == 2:
            address.pace.pause(asked if status == 429 else min(asked, _SECONDS_ON_ONE_SITES_WORD))
        elif status == 429 and is_first:
            address.pace.pause(min(asked, _SECONDS_ON_ONE_SITES_WORD))
        tries = (_TRIES_IF_REFUSED if status in _REFUSALS else _OTHER_TRIES)[strain]
        if self._tries >= tries or (status != 429 and asked > self._options.timeout):
            return None
        return max(asked, backoff(self._tries))
