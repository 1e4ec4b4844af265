"""`voxgate users`."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer
from google.protobuf import json_format

from voxgate.cli.login import User
from voxgate.cli.remote import connect, pages, show
from voxgate.client.times import timestamp
from voxgate.v1 import users_pb2

app = typer.Typer(help="Look after users and their data.")

Question = Annotated[str, typer.Argument(help="The question's text.")]


@app.command("list")
def list_users(
    expiring_within: Annotated[
        int | None, typer.Option(min=0, max=36_500, help="Only users whose data expires within so many days.")
    ] = None,
) -> None:
    """List users, one JSON object a line."""
    before = None if expiring_within is None else datetime.now(UTC) + timedelta(days=expiring_within)
    for page in pages(
        users_pb2.ListUsersRequest(expiring_before=timestamp(before)), users_pb2.ListUsersResponse
    ):
        for user in page.users:
            show(user, indent=None)


@app.command("show")
def show_user(user: User) -> None:
    """Show whether a user is enrolled, opted out or locked."""
    with connect() as client:
        show(client.user(user))


@app.command()
def set_question(
    user: User,
    question: Question,
    answers: Annotated[list[str], typer.Argument(help="Each accepted answer.")],
    replace: Annotated[bool, typer.Option("--replace", help="Replace this question's answers.")] = False,
) -> None:
    """Add a question, or replace its answers."""
    with connect() as client:
        show(client.set_question(user, question, answers, replace=replace))


@app.command()
def delete_question(user: User, question: Question) -> None:
    """Remove a question."""
    with connect() as client:
        show(client.delete_question(user, question))


@app.command()
def totp(
    user: User, reset: Annotated[bool, typer.Option("--reset", help="Replace the present secret.")] = False
) -> None:
    """Give a user a TOTP secret, and print the URI for their authenticator app."""
    with connect() as client:
        print(client.provision_totp(user, replace=reset))


@app.command()
def unlock(user: User) -> None:
    """Clear a user's failed attempts."""
    with connect() as client:
        show(client.unlock(user))


@app.command()
def opt_out(user: User) -> None:
    """Erase a user's data, and keep a mark that refuses enrolment."""
    with connect() as client:
        show(client.opt_out(user))


@app.command()
def export(
    user: User, out: Annotated[Path, typer.Option(help="A new JSON file, readable by you alone.")]
) -> None:
    """Write all that is stored about a user, answers and audio included."""
    with connect() as client:
        exported = json_format.MessageToJson(client.export(user), preserving_proto_field_name=True)
    with os.fdopen(os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(exported)


@app.command()
def delete(user: User) -> None:
    """Erase a user. Only the audit trail remains."""
    with connect() as client:
        client.delete(user)


@app.command("import")
def import_users(
    table: Annotated[
        Path,
        typer.Argument(
            help="Needs user, path, consent_date. May have consent_reference, language, question, answer."
        ),
    ],
    report: Annotated[
        Path | None, typer.Option(help="Also write each row's result to this CSV file.")
    ] = None,
) -> None:
    """Enrol a table of existing recordings. Run it again to resume. Exits 2 if any row failed."""
    from voxgate.cli.importing import import_table

    with connect() as client:
        import_table(client, table, report)
