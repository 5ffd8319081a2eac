"""A TCP proxy on the loopback address that stands for a long way to the server."""

import asyncio
import contextlib
import multiprocessing
import os
import secrets
import socket
from collections.abc import Iterator

CHUNK_BYTES = 1 << 20


async def _relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """Reading goes on while earlier chunks wait, so the delay does not limit the rate."""
    clock = asyncio.get_running_loop().time
    waiting: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def read() -> None:
        with contextlib.suppress(ConnectionError):
            while chunk := await source.read(CHUNK_BYTES):
                waiting.put_nowait((clock() + delay, chunk))
        waiting.put_nowait((clock() + delay, b""))

    async def write() -> None:
        with contextlib.closing(sink), contextlib.suppress(ConnectionError):
            while True:
                due, chunk = await waiting.get()
                await asyncio.sleep(due - clock())
                if not chunk:
                    return
                sink.write(chunk)
                await sink.drain()

    await asyncio.gather(read(), write())


def _serve(listener: socket.socket, token: str, delay: float) -> None:
    path = f"{os.environ['PGHOST']}/.s.PGSQL.{os.environ['PGPORT']}"

    async def connect(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        # The server trusts whoever reaches its socket, so other local users must not get through.
        startup = await from_client.read(CHUNK_BYTES)
        if token.encode() not in startup:
            to_client.close()
            return
        from_server, to_server = await asyncio.open_unix_connection(path, limit=CHUNK_BYTES)
        to_server.write(startup)
        await asyncio.gather(
            _relay(from_client, to_server, delay), _relay(from_server, to_client, delay)
        )

    async def serve() -> None:
        server = await asyncio.start_server(connect, sock=listener, limit=CHUNK_BYTES)
        await server.serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def delaying_proxy(round_trip_seconds: float) -> Iterator[dict[str, str]]:
    """Gives the libpq options that lead through it."""
    token = secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(listener, token, round_trip_seconds / 2)
        )
        process.start()
        try:
            yield {
                "host": "127.0.0.1",
                "port": str(listener.getsockname()[1]),
                "application_name": token,
                "sslmode": "disable",
                "gssencmode": "disable",
            }
        finally:
            process.terminate()
            process.join()
