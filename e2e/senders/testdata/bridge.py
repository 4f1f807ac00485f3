"""Lets the Go tests use the Python package's transports. senders_test.go has the protocol.

The argument is async or sync. It ends when its standard input closes.
"""

import asyncio
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cache

import httpx
import useby

BLOCKS = sys.argv[1] == "sync"


@cache
def client_for(text):
    options, reports = json.loads(text), []
    del options["name"]
    options |= {"max_size": options.pop("maxSize", 64 << 20), "on_error": lambda error: reports.append(str(error))}
    if BLOCKS:
        return httpx.Client(transport=useby.Transport(**options)), reports
    return httpx.AsyncClient(transport=useby.AsyncTransport(**options)), reports


async def forward(client, request, writer):
    if BLOCKS:
        response = await asyncio.to_thread(client.send, request, stream=True)
        chunks = response.iter_raw()
    else:
        response = await client.send(request, stream=True)
        chunks = response.aiter_raw()
    try:
        framing = ("content-length", "transfer-encoding", "connection")
        write_head(writer, response.status_code, {k: v for k, v in response.headers.items() if k not in framing})
        while chunk := await (asyncio.to_thread(next, chunks, None) if BLOCKS else anext(chunks, None)):
            write_chunk(writer, chunk)
            await writer.drain()
        write_chunk(writer, b"")
    finally:
        await (asyncio.to_thread(response.close) if BLOCKS else response.aclose())


def write_head(writer, status, headers):
    lines = [f"{name}: {value}\r\n" for name, value in headers.items()]
    writer.write(f"HTTP/1.1 {status} -\r\nconnection: close\r\ntransfer-encoding: chunked\r\n{''.join(lines)}\r\n".encode())
    writer.answered = True


def write_chunk(writer, chunk):
    writer.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))


def write_whole(writer, status, text):
    write_head(writer, status, {})
    write_chunk(writer, text.encode())
    write_chunk(writer, b"")


async def serve(reader, writer):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    body = await reader.readexactly(int(headers.pop("content-length", 0)))
    client, reports = client_for(headers.pop("bridge-options"))
    url, deadline = headers.pop("bridge-url", None), headers.pop("bridge-deadline", None)
    named = json.loads(headers.pop("bridge-parent", "null"))
    parent = named and useby.Parent(named["agent"], named["taskId"], tenant=named.get("tenant"))
    # A thread that blocks cannot be cancelled, so its way to leave is a timeout.
    leaves = headers.pop("bridge-leaves", None)
    timeout = 0.5 if leaves and BLOCKS else None
    del headers["host"]
    if url is None:
        write_whole(writer, 200, json.dumps(reports))
    else:
        request = client.build_request(first.split()[0], url, headers=headers, content=body or None, timeout=timeout)
        with useby.deadline_scope(deadline and datetime.fromisoformat(deadline)), useby.parent_scope(parent):
            call = asyncio.create_task(forward(client, request, writer))
        hang_up = asyncio.create_task(reader.read())
        hang_up.add_done_callback(lambda _: timeout or call.cancel())
        try:
            await call
        except (asyncio.CancelledError, httpx.HTTPError, ConnectionError) as error:
            if not hasattr(writer, "answered"):
                write_whole(writer, 502, repr(error))
        if leaves:
            reports.append("the sender left")
    writer.close()
    with suppress(ConnectionError):
        await writer.wait_closed()


async def main():
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(256))
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(f"listening on http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
