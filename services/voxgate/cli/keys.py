"""`voxgate keys`."""

from enum import StrEnum, auto
from typing import Annotated

import typer

from voxgate.cli.remote import api_key, connect, pages, show, show_reply
from voxgate.v1 import admin_pb2, authentication_pb2

app = typer.Typer(help="Look after the tenant's API keys and token signing keys.")

KeyId = Annotated[str, typer.Argument(help="From `voxgate keys list`.")]


class Scope(StrEnum):
    AUTHENTICATE = auto()
    ENROLL = auto()
    ADMIN = auto()
    DIAGNOSTICS = auto()
    OPERATOR = auto()


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    scope: Annotated[list[Scope], typer.Option(help="What it may do. Repeat it for several.")],
    calls_per_second: Annotated[
        int, typer.Option(min=1, max=100_000, help="Its rate limit on each gateway.")
    ] = 200,
) -> None:
    """Make an API key. Its secret is shown this once."""
    scopes = [admin_pb2.Scope.Value(f"SCOPE_{each.name}") for each in scope]
    show_reply(
        admin_pb2.CreateKeyRequest(name=name, scopes=scopes, calls_per_second=calls_per_second),
        admin_pb2.ApiKey,
    )


@app.command("list")
def list_keys() -> None:
    """List API keys, one JSON object a line."""
    for page in pages(admin_pb2.ListKeysRequest(), admin_pb2.ListKeysResponse):
        for key in page.keys:
            show(key, indent=None)


@app.command()
def rotate(
    key_id: KeyId,
    grace_seconds: Annotated[
        int, typer.Option(min=0, max=30 * 86_400, help="How long the old key works.")
    ] = 86_400,
) -> None:
    """Replace an API key with a new one of the same scopes."""
    show_reply(admin_pb2.RotateKeyRequest(key_id=key_id, grace_seconds=grace_seconds), admin_pb2.ApiKey)


@app.command()
def revoke(key_id: KeyId) -> None:
    """End an API key at once."""
    show_reply(admin_pb2.RevokeKeyRequest(key_id=key_id), admin_pb2.ApiKey)


@app.command()
def current() -> None:
    """Print the API key that local commands use."""
    print(api_key().strip())


@app.command()
def recover() -> None:
    """Make a new operator key straight in the database. Run it with the gateway's settings."""
    from voxgate.cli.settings import read_settings
    from voxgate.gateway.service import open_database
    from voxgate.gateway.store.deployment import create_operator_key

    with open_database(read_settings([])).transaction() as tx:
        secret = create_operator_key(tx)
    print(secret)


@app.command()
def signing(
    rotate: Annotated[bool, typer.Option("--rotate", help="First make a new signing key.")] = False,
) -> None:
    """Print the public keys that check the tenant's tokens, as a JSON Web Key Set."""
    with connect() as client:
        if rotate:
            client.call(admin_pb2.RotateSigningKeyRequest(), authentication_pb2.GetSigningKeysResponse)
        print(client.signing_keys())
