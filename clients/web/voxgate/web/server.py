"""Serves the page and its backend."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from voxgate.client import AsyncClient
from voxgate.web.backend import Backend
from voxgate.web.browser import posted, spoken
from voxgate.web.guard import add_security_headers, same_origin_only

_STATIC = Path(__file__).with_name("static")


def listen(port: int) -> socket.socket:
    """On loopback only. Port 0 takes any that is free."""
    return socket.create_server(("127.0.0.1", port))


@asynccontextmanager
async def serving(voxgate: AsyncClient, listener: socket.socket) -> AsyncIterator[str]:
    """Serves while the block runs, and gives the page's URL."""
    runner = web.AppRunner(_application(Backend(voxgate)), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.SockSite(runner, listener)
        await site.start()
        yield site.name
    finally:
        await runner.cleanup()


def _application(backend: Backend) -> web.Application:
    application = web.Application(middlewares=[same_origin_only])
    application.on_response_prepare.append(add_security_headers)
    application.add_routes(
        [
            web.get("/", _page),
            web.static("/static", _STATIC),
            web.post("/api/user", posted(backend.user)),
            web.post("/api/erase", posted(backend.erase)),
            web.post("/api/challenge", posted(backend.challenge)),
            web.get("/api/enroll", spoken(backend.enroll)),
            web.get("/api/login", spoken(backend.log_in)),
        ]
    )
    return application


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")
