"""Decides who may talk to the server."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses other sites' web pages, and requests without the token if there is one."""

    def __init__(self, app: ASGIApp, token: str, local: bool) -> None:
        self._app, self._token, self._local = app, token, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, headers = self._app, Headers(scope=scope)
        first, _, rest = scope["path"][1:].partition("/")
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if why := self._web_page_refusal(headers):
            app = JSONResponse({"detail": why}, 403)
        elif self._is_token(first):
            scope = {**scope, "path": f"/{rest}"}
        elif self._token and not (scheme.lower() == "bearer" and self._is_token(bearer.strip())):
            why = "Give the token, as a bearer token or as the first part of the path."
            app = JSONResponse({"detail": why}, 401, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)

    def _is_token(self, text: str) -> bool:
        return bool(self._token) and hmac.compare_digest(text.encode(), self._token.encode())

    def _web_page_refusal(self, headers: Headers) -> str:
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            # A site can point its own name at this machine, and is then its own origin.
            if self._local and not is_loopback(urlsplit(f"//{host}").hostname or ""):
                return "Host: this server answers only to localhost and loopback addresses."
            if origin is not None and urlsplit(origin).netloc != host:
                return "Origin: this server does not answer web pages."
        except ValueError:
            return "Host or Origin is malformed."
        return ""
