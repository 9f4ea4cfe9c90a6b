"""The reading room's web server. It answers on loopback, and only to whoever has its address."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from exudask.errors import ExudaskError, UsageError
from exudask.rendering.pages import POLICY
from exudask.reviewing.room import FOLDER, Gone, Query, Room, Rooms
from exudask.store.marks import Mark

_HOST = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {"js": "text/javascript", "css": "text/css", "jpg": "image/jpeg"}


class ReadingRoom:
    """A running server. Open `address` in a browser, and `close` it or use it in a `with`."""

    def __init__(self, rooms: Rooms, wanted_port: int) -> None:
        self._rooms, self._closed = rooms, threading.Event()
        listener = _listener(wanted_port)
        self._host = f"{_HOST}:{listener.getsockname()[1]}"
        self._token, self._tickets = secrets.token_urlsafe(24), set[str]()
        self.address = f"http://{self._host}/{self._token}/"
        self._thread = threading.Thread(target=self._serve, args=[listener], daemon=True)
        self._thread.start()

    def ticket(self) -> str:
        """An address that works once, for a browser's command line, which others can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return f"http://{self._host}/{ticket}"

    def wait(self) -> None:
        """Serve until `close` or Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while not self._closed.wait(1):  # On Windows, an endless wait is deaf to Ctrl-C.
                pass

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ReadingRoom at {self.address}>"

    def _serve(self, listener: socket.socket) -> None:
        async def serve() -> None:
            runner = web.AppRunner(self._application(), access_log=None, shutdown_timeout=5)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            while not self._closed.is_set():
                await asyncio.sleep(0.2)
            await runner.cleanup()

        asyncio.run(serve())

    def _application(self) -> web.Application:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._admit(request)
            try:
                return await handler(request)
            except Gone:
                raise web.HTTPNotFound(text="The store has no such photograph.") from None
            except (UsageError, msgspec.DecodeError) as error:
                raise web.HTTPBadRequest(text=str(error)) from None
            except (ExudaskError, OSError) as error:
                raise web.HTTPServiceUnavailable(text=str(error)) from None

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        application, root = web.Application(middlewares=[guard]), f"/{self._token}"
        application.on_response_prepare.append(add_headers)
        application.add_routes(
            [
                web.get(f"{root}/", self._index),
                web.get(f"{root}/{FOLDER}/{{name}}", self._file),
                web.get(f"{root}/rows/{{start:[0-9]{{1,12}}}}", self._rows),
                web.get(f"{root}/visits/{{photo}}", self._visits),
                web.get(f"{root}/accuracy", self._accuracy),
                web.post(f"{root}/marks", self._mark),
            ]
        )
        return application

    def _admit(self, request: web.Request) -> None:
        """Another site's page can send requests here, and its name can be made to lead here."""
        headers, origin = request.headers, f"http://{self._host}"
        token, slash, _ = request.path[1:].partition("/")
        if (
            headers.get("Host") == self._host
            and headers.get("Origin", origin) == origin
            and headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        ):
            if token.isascii() and secrets.compare_digest(token, self._token):
                if slash:
                    return
                raise web.HTTPFound(self.address)
            if token in self._tickets:
                self._tickets.remove(token)
                raise web.HTTPFound(self.address)
        raise web.HTTPForbidden(text="Paste the address that `exudask review` printed.")

    async def _answer(
        self, kind: str, make: Callable[[Room], str | bytes], *, newest: bool = False
    ) -> web.Response:
        made = await asyncio.to_thread(lambda: make(self._rooms.now(newest=newest)))
        if isinstance(made, bytes):
            return web.Response(body=made, content_type=kind)
        return web.Response(text=made, content_type=kind)

    async def _index(self, _: web.Request) -> web.Response:
        return await self._answer("text/html", lambda room: room.pages.index(), newest=True)

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]

        def read(room: Room) -> bytes:
            return room.pages.files().get(name) or room.picture(name)

        return await self._answer(_TYPES.get(name.rpartition(".")[2], "text/plain"), read)

    async def _rows(self, request: web.Request) -> web.Response:
        query = msgspec.convert(dict(request.query), Query, strict=False)
        start = int(request.match_info["start"])
        return await self._answer("application/json", lambda room: room.rows(query, start))

    async def _visits(self, request: web.Request) -> web.Response:
        photo_id = request.match_info["photo"]
        return await self._answer("application/json", lambda room: room.visits(photo_id))

    async def _accuracy(self, _: web.Request) -> web.Response:
        return await self._answer("text/html", Room.accuracy)

    async def _mark(self, request: web.Request) -> web.Response:
        mark = msgspec.json.decode(await request.read(), type=Mark)
        return await self._answer("application/json", lambda room: room.mark(mark))


def _listener(wanted_port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, wanted_port))
    except OSError:
        return socket.create_server((_HOST, 0))
