"""`voxgate demo`."""

import typer

app = typer.Typer()


@app.command()
def demo() -> None:
    """Start the services, enrol a synthetic voice, and show one login accepted and three rejected."""
    from voxgate.cli.demonstration import demonstrate

    raise typer.Exit(0 if demonstrate() else 1)
