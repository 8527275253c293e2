"""What goes into the stages and what comes out."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import msgspec
from msgspec import UNSET, Struct, UnsetType

MAX_PAGE_BYTES = 10_000_000

PageStatus = Literal[
    "ok", "blocked", "parked", "placeholder", "gated", "error_page", "needs_browser", "redirect", "no_text"
]
FetchStatus = Literal[
    "dns_error",
    "connection_error",
    "timeout",
    "http_error",
    "redirect_error",
    "robots_denied",
    "not_html",
    "too_large",
    "address_refused",
]
Status = Literal[PageStatus, FetchStatus, "invalid_input", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)


def may_pass(http_status: int) -> bool:
    """Whether a request that got this status could get a better one later."""
    return http_status in (408, 425, 429) or http_status >= 500


class Concept(Struct, frozen=True):
    """A Wikipedia article."""

    title: str
    url: str


class Category(Struct, omit_defaults=True):
    name: str
    score: float
    code: str | None = None


class Explanation(Struct):
    """The parts of a score, and the fragment of the page that the phrase first stands in."""

    parts: dict[str, float]
    count: int
    context: str


class Keyphrase(Struct, omit_defaults=True):
    text: str
    score: float
    brand: bool
    zones: list[str]
    concept: Concept | None = None
    explain: Explanation | None = None


class Record(Struct, kw_only=True):
    """The outcome for one input. Fields that are UNSET stay out of the JSON."""

    input: str | None = None
    domain: str | None = None
    url: str | None = None
    offsite: bool = False
    status: Status = "ok"
    detail: str | None = None
    http_status: int | None = None
    tls: Literal["valid", "invalid", "none"] | None = None
    rendered: bool = False
    fetched_at: str | None = None
    tagged_at: str | UnsetType = UNSET  # Only when the tags are from an earlier fetch.
    tags_from: str | UnsetType = UNSET  # Only when a second page was read, since the one at `url` says too little.
    language: str | None = None
    name: str | None = None  # What the site calls itself.
    title: str | None = None
    description: str | None = None
    words: int = 0
    method: str = ""
    tagger: str = ""
    keyphrases: list[Keyphrase] = []
    redirect_to: str | UnsetType = UNSET
    categories: list[Category] | UnsetType | None = UNSET  # None if the site could not be assessed.
    vector: list[float] | UnsetType = UNSET
    vector_model: str | UnsetType = UNSET

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def to_line(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


class Document(Struct):
    """A page or a plain text to tag.

    `record` holds what is known already, such as `input`, `url` and the facts of the fetch; tagging returns a
    completed copy. Any title or description there is that of the frameset around the page. A document whose record
    has a status other than `ok` passes through untagged.
    """

    record: Record
    html: str | bytes | None = None
    content_type: str | None = None  # The HTTP header, which may name the encoding of bytes.
    text: str | None = None
    title: str | None = None
    later_attempt: Record | None = None  # A failure since this page was saved.

    @property
    def size(self) -> int:
        return len(self.html or self.text or "")

    def read(self) -> "Document":
        return self


class Unread(Struct):
    """A document that a worker parses for itself, so that the process which feeds all workers only moves bytes."""

    parse: Callable[[bytes, str], Document]
    content: bytes
    place: str

    @property
    def size(self) -> int:
        return len(self.content)

    def read(self) -> Document:
        return self.parse(self.content, self.place)


Source = Document | Unread
