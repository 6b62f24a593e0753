"""`hidetect serve`."""

import os
import socket
import time
from contextlib import suppress
from typing import Annotated

import typer

from hidetect.cli.options import Model, Overrides
from hidetect.errors import HidetectError, require_extra


def serve(
    overrides: Overrides = None,
    model: Model = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs HIDETECT_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Serve a detector over HTTP, with a page for people at /.

    Overrides set replicas and limits, such as subdivision.replicas=2 or limits.texts=100.
    """
    require_extra("serve", "ray", "fastapi", "fastapi_offline", "python_multipart")
    from hidetect.cli.overrides import load_settings
    from hidetect.cluster.serve_settings import ServeSettings

    settings = load_settings("serve", ServeSettings, overrides)
    host, port = _usable_address(host, port)

    from hidetect.cluster.serve import serving

    with suppress(KeyboardInterrupt), serving(model, settings, host, port):
        print(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        while True:
            time.sleep(3600)


def _usable_address(host: str, port: int) -> tuple[str, int]:
    """Checked here, because two Serve proxies would silently share a port and split its requests."""
    from hidetect.web.gate import KEY_VARIABLE, is_loopback

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = str(socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4][0])
        if not is_loopback(address) and not os.environ.get(KEY_VARIABLE, "").strip():
            raise HidetectError(f"{host} is not loopback, so it needs an API key. Set {KEY_VARIABLE} to a long secret.")
        with socket.create_server((address, port), family=family) as probe:
            return address, probe.getsockname()[1]
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise HidetectError(
            f"Cannot listen on {host!r}, port {port}: {cause}. Choose another --port or --host."
        ) from None
