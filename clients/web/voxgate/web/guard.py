"""Keeps other sites out. Whoever can call the backend acts with its API key."""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "microphone=(self)",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@web.middleware
async def same_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    # A site that points its own name at 127.0.0.1 is the same origin as itself, so the name is checked too.
    if not _LOOPBACK.fullmatch(host):
        raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
    # Browsers name the origin of every POST and WebSocket, but not of a plain visit.
    if origin != f"http://{host}" and (origin is not None or request.path.startswith("/api/")):
        raise web.HTTPForbidden(text="Only the page itself may call this server.")
    return await handler(request)


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
