"""`voxgate master-key`."""

import typer

from voxgate.cli.remote import show_reply
from voxgate.v1 import operator_pb2

app = typer.Typer(help="Look after the key that all stored data is encrypted under.")


@app.command()
def new() -> None:
    """Print a random master key, to add after the present ones."""
    from voxgate.gateway.store.sealing import new_master_key

    print(new_master_key())


@app.command()
def rotate() -> None:
    """Move all data to the newest master key. Every gateway must have been given it."""
    show_reply(operator_pb2.RotateMasterKeyRequest(), operator_pb2.RotateMasterKeyResponse, timeout=None)
