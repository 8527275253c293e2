"""Pages that are not a site's own content."""

from typing import NamedTuple

from extraction.page import Page
from extraction.record import PageStatus


class Verdict(NamedTuple):
    status: PageStatus
    detail: str
    redirect_to: str | None = None


def judge(page: Page, html: str, http_status: int | None) -> Verdict | None:
    """What the page is instead of content, if anything."""
    return None
