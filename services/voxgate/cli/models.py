"""`voxgate models`."""

from typing import Annotated

import grpc
import typer

from voxgate.cli.remote import connect, show, show_reply
from voxgate.client import ApiError
from voxgate.v1 import operator_pb2, operator_pb2_grpc

app = typer.Typer(help="Fetch models, and move users from one model version to the next.")

Version = Annotated[str, typer.Argument(help="From `voxgate models list`.")]


@app.command()
def fetch() -> None:
    """Download, verify and convert the models that the settings ask for, and print their version."""
    from voxgate.cli.settings import read_settings
    from voxgate.models.engines import Models

    models = Models.chosen_by(read_settings([]))
    for engine in sorted(models.engines):
        models.prepared(engine)
    print(models.version)


@app.command("list")
def list_models() -> None:
    """Show the versions that the workers serve, and how many users each still lacks."""
    show_reply(operator_pb2.ListModelsRequest(), operator_pb2.ListModelsResponse)


@app.command()
def rebuild(version: Version = "") -> None:
    """Build the voiceprints that a version lacks, by default the active one. Run it again to resume."""
    from rich.console import Console
    from rich.progress import Progress

    with connect() as client, Progress(console=Console(stderr=True)) as bar:
        task, request = bar.add_task("Rebuilding"), operator_pb2.RebuildVoiceprintsRequest(version=version)
        stub = operator_pb2_grpc.OperatorServiceStub(client.channel)
        try:
            for counts in stub.RebuildVoiceprints(request, metadata=client.metadata):
                bar.update(task, total=counts.total, completed=counts.rebuilt + counts.stranded)
        except grpc.RpcError as failure:
            raise ApiError.of(failure) from None
    show(counts)


@app.command()
def activate(
    version: Version,
    force: Annotated[
        bool, typer.Option("--force", help="Even if some users would have to enrol again.")
    ] = False,
) -> None:
    """Make new logins use a version."""
    show_reply(operator_pb2.ActivateModelRequest(version=version, force=force), operator_pb2.Model)


@app.command()
def retire() -> None:
    """Erase the voiceprints that the active version does not use."""
    show_reply(operator_pb2.RetireModelsRequest(), operator_pb2.RetireModelsResponse, timeout=None)
