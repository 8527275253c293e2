"""Why a fetch gave no page."""

from enum import IntEnum

from scrapy.http import Response

from extraction.record import Status


class Stage(IntEnum):
    """How far a request got."""

    LOOKUP = 0
    ADDRESS = 1
    CONNECTION = 2
    HANDSHAKE = 3
    REQUEST = 4
    REPLY = 5


class FetchError(Exception):
    """`may_pass` says that the same request could work in a moment."""

    def __init__(
        self, status: Status, detail: str, stage: Stage, *, may_pass: bool = False, response: Response | None = None
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.stage = stage
        self.may_pass = may_pass
        self.response = response


class UntrustedError(FetchError):
    """A secure connection failed, and might work with fewer demands on it."""

    def __init__(self, host: str, *, is_certificate: bool) -> None:
        reason = "its certificate is not valid" if is_certificate else "the handshake failed"
        super().__init__("connection_error", f"No secure connection to {host}: {reason}.", Stage.HANDSHAKE)
        self.is_certificate = is_certificate


class TunnelError(FetchError):
    """The proxy would not, or could not, connect us."""

    def __init__(self, host: str, code: int) -> None:
        super().__init__("connection_error", f"The proxy answered {code} for {host}.", Stage.CONNECTION)
        self.code = code
