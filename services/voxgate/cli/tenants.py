"""`voxgate tenants`."""

from typing import Annotated

import typer

from voxgate.cli.login import LEVELS
from voxgate.cli.remote import pages, show, show_reply
from voxgate.client import Level
from voxgate.v1 import admin_pb2, operator_pb2

app = typer.Typer(help="Look after tenants and their rules.")

Name = Annotated[str, typer.Argument(help="Lower-case letters, digits and hyphens.")]


@app.command()
def create(name: Name) -> None:
    """Make a tenant, and show its first API key this once."""
    show_reply(
        operator_pb2.CreateTenantRequest(tenant=admin_pb2.Tenant(name=name)),
        operator_pb2.CreateTenantResponse,
    )


@app.command("list")
def list_tenants() -> None:
    """List tenants, one JSON object a line."""
    for page in pages(operator_pb2.ListTenantsRequest(), operator_pb2.ListTenantsResponse):
        for tenant in page.tenants:
            show(tenant, indent=None)


@app.command()
def delete(name: Name) -> None:
    """Erase a tenant that has no enrolled users, with its keys and audit trail."""
    show_reply(operator_pb2.DeleteTenantRequest(name=name), operator_pb2.DeleteTenantResponse)


@app.command("show")
def show_tenant() -> None:
    """Show the rules of the API key's own tenant."""
    show_reply(admin_pb2.GetTenantRequest(), admin_pb2.Tenant)


@app.command()
def update(
    minimum_level: Annotated[
        Level | None, typer.Option(metavar="LEVEL", help=f"The least that a challenge may ask: {LEVELS}")
    ] = None,
    require_totp: Annotated[bool | None, typer.Option(help="Every login needs a TOTP code.")] = None,
    false_accept_rate: Annotated[
        float | None, typer.Option(help="For the voice alone, 0.0001 to 0.05.")
    ] = None,
    keep_audio: Annotated[
        bool | None, typer.Option(help="Turning it off erases the enrolment audio kept.")
    ] = None,
    idle_expiry_days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Erase users idle so long.")
    ] = None,
    audit_retention_days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Keep events so long.")
    ] = None,
) -> None:
    """Change the rules of the API key's own tenant."""
    policy = admin_pb2.Policy(
        minimum_level=minimum_level.number if minimum_level else None,
        require_totp=require_totp,
        false_accept_rate=false_accept_rate,
        keep_audio=keep_audio,
        idle_expiry_days=idle_expiry_days,
        audit_retention_days=audit_retention_days,
    )
    show_reply(admin_pb2.UpdateTenantRequest(policy=policy), admin_pb2.Tenant)
