"""`voxgate audit`."""

from itertools import islice
from typing import Annotated

import typer

from voxgate.cli.remote import pages, show
from voxgate.v1 import admin_pb2

app = typer.Typer()


@app.command()
def audit(
    user: Annotated[str, typer.Option(help="Only this user's events.")] = "",
    limit: Annotated[int, typer.Option(min=0, help="The most events to print; 0 prints all.")] = 100,
) -> None:
    """Print the tenant's decisions and changes, newest first, one JSON object a line."""
    listed = pages(admin_pb2.ListAuditEventsRequest(user_id=user), admin_pb2.ListAuditEventsResponse)
    for event in islice((event for page in listed for event in page.events), limit or None):
        show(event, indent=None)
