"""`voxgate web`."""

import asyncio
import signal
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from voxgate.cli.remote import connect_async
from voxgate.runtime.errors import SetupError

app = typer.Typer()


@app.command()
def web(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port, on 127.0.0.1 only.")] = 8051,
    serve: Annotated[
        bool, typer.Option("--serve", help="Also run Voxgate in this process, set by VOXGATE_* variables.")
    ] = False,
) -> None:
    """Serve a local page where you enrol and log in with your own voice.

    It calls the gateway at VOXGATE_ADDRESS, or with --serve its own.
    """
    asyncio.run(_until_stopped(port, serve))


async def _until_stopped(port: int, serve: bool) -> None:
    from voxgate.web.server import listen, serving

    async with AsyncExitStack() as stack:
        try:
            listener = stack.enter_context(listen(port))
        except OSError as error:
            raise SetupError(f"The page cannot listen. Choose another --port. {error.strerror}.") from error
        address = None
        if serve:
            from voxgate.cli.serving import running
            from voxgate.cli.settings import read_settings

            address = await stack.enter_async_context(running(read_settings(["all"])))
            print(f"Voxgate is listening on {address}", flush=True)
        voxgate = await stack.enter_async_context(connect_async(address))
        url = await stack.enter_async_context(serving(voxgate, listener))
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        print(f"The page is ready on {url}", flush=True)
        await stop.wait()
