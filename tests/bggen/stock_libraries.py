"""Loopback stand-ins for the two photo libraries, which answer as their documents say."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.bggen.helpers import jpeg, landscape

KEY = "not-a-real-key-1234"
SEARCH = ("--environment", "Field", "--environment", "moon", "--weather", "fog", "--angle", "horizon", "--per-page", 3)


class Libraries:
    """Each has five photos of a field. Pexels' 2 is of a person and 3 is gone; Pixabay's 10 copies Pexels' 0."""

    def __init__(self):
        self.url = None
        self.searches, self.downloads = [], []
        #: Answers to give before any real one, and headers to add to real ones.
        self.refusals, self.headers = [], {}
        self.broken_photo = None

    @property
    def environment(self):
        """Sends the client here, and past any proxy."""
        addresses = {"PITVIPER_PEXELS_URL": f"{self.url}/v1/search", "PITVIPER_PIXABAY_URL": f"{self.url}/api/"}
        keys = dict.fromkeys(("PEXELS_API_KEY", "PIXABAY_API_KEY"), f"{KEY}\n")
        return addresses | keys | dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1")

    def __call__(self, path, headers):
        address = urlsplit(path)
        query = dict(parse_qsl(address.query))
        if address.path.startswith("/files/"):
            number = int(address.path.removeprefix("/files/"))
            self.downloads.append((number, f"{path} {headers}"))
            if number == self.broken_photo:
                return 429, {"Retry-After": 90_000}, b""
            return (404, {}, b"") if number == 3 else (200, {}, jpeg(landscape(0 if number == 10 else number)[0]))
        self.searches.append((address.path, query.get("query") or query["q"], int(query["page"])))
        if self.refusals:
            return self.refusals.pop(0)
        is_pexels = address.path == "/v1/search"
        if (headers["Authorization"] if is_pexels else query["key"]) != KEY:
            return (401 if is_pexels else 400), {}, f"invalid key in {path}".encode()
        total = 5 if self.searches[-1][1].startswith("field") else 0
        page, per_page = int(query["page"]), int(query["per_page"])
        numbers = range(total)[(page - 1) * per_page : page * per_page]
        if is_pexels:
            body = {"photos": [self.pexels_photo(number) for number in numbers], "total_results": total}
            body |= {"next_page": f"{self.url}/v1/search?page={page + 1}"} if page * per_page < total else {}
        elif page > 1 and not numbers:
            return 400, {}, b'[ERROR 400] "page" is out of valid range.'
        else:
            body = {"total": total * 100, "totalHits": total, "hits": [self.pixabay_photo(10 + n) for n in numbers]}
        return 200, self.headers, json.dumps(body).encode()

    def pexels_photo(self, number):
        alt = {1: None, 2: "Woman in a field"}.get(number, "A field")
        src = {"large2x": f"{self.url}/files/{number}"}
        return {"id": number, "alt": alt, "photographer": f"user{number}", "url": f"{self.url}/p/{number}", "src": src}

    def pixabay_photo(self, number):
        links = {"largeImageURL": f"{self.url}/files/{number}", "pageURL": f"{self.url}/p/{number}"}
        return {"id": number, "tags": "field, fog", "user": f"user{number}", **links}


@contextmanager
def loopback_server(answer):
    """Serves `answer(path, headers) -> (status, headers, body)`, and gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path, self.headers)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
