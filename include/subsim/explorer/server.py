"""The explorer on its own, for the people at this machine."""

import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from subsim.errors import SubsimError
from subsim.explorer.app import create_app
from subsim.release.layout import MANIFEST, resolve
from subsim.runtime.machine import LOOPBACK, listen


def serve(output: Path, release: str, port: int) -> None:
    if (output / MANIFEST).is_file():
        raise SubsimError(
            f"{output} is one release. Give --output the directory that holds `releases`, "
            "and choose with --release."
        )
    resolve(output, release)
    app = create_app(output, release)
    # Otherwise a web page elsewhere could read it, by pointing its own host name at loopback.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    listener = listen(port)
    # asyncio does this only for sockets it knows to be TCP. Without it, small answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Exploring {output} at http://{LOOPBACK}:{listener.getsockname()[1]}/", flush=True)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
