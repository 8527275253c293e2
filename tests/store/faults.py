"""A proxy that misbehaves in front of a real server."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import urllib3


class FaultyProxy(ThreadingHTTPServer):
    """`fault(request)` gives a (status, body) reply of its own, "drop" to hang up, or None to forward."""

    def __init__(self, server_url, fault, tls=None):
        super().__init__(("127.0.0.1", 0), _Request)
        self.server_url, self.fault = server_url, fault
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """Killed clients are expected."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    @property
    def writes(self):
        """The two lines of each record in a bulk request."""
        lines = self.body.splitlines(keepends=True) if "_bulk" in self.path and b"probe" not in self.body else []
        return [b"".join(lines[n : n + 2]) for n in range(0, len(lines), 2)]

    def forward(self, body=None):
        headers = {"content-type": self.headers.get("content-type", "application/json")}
        url = self.server.server_url + self.path
        reply = urllib3.request(self.command, url, body=body or self.body, headers=headers, timeout=60)
        return reply.status, json.loads(reply.data)

    def fail_items(self, status_of):
        """Forward the writes for which `status_of` gives None, and answer for the others."""
        statuses = [status_of(write) for write in self.writes]
        passed = b"".join(write for write, status in zip(self.writes, statuses, strict=True) if not status)
        real = iter(self.forward(passed)[1]["items"] if passed else ())
        error = {"type": "made_up_exception", "reason": "the proxy says no"}
        return 200, {
            "items": [{"create": {"status": code, "error": error}} if code else next(real) for code in statuses]
        }

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = self.server.fault(self) or self.forward()
        if reply != "drop":
            body = reply[1] if isinstance(reply[1], bytes) else json.dumps(reply[1]).encode()
            self.send_response(reply[0])
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
