"""`voxgate serve` and `voxgate migrate`. Their flags come from the settings, which are slow to import."""

import typer

app = typer.Typer()

_OWN_FLAGS = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command(context_settings=_OWN_FLAGS, add_help_option=False)
def serve(context: typer.Context) -> None:
    """Run all six services, or the one named."""
    from voxgate.cli import serving
    from voxgate.cli.settings import read_settings

    serving.serve(read_settings(context.args))


@app.command()
def migrate() -> None:
    """Create or upgrade the database, and exit. The gateway also does this when it starts."""
    from voxgate.cli.settings import read_settings
    from voxgate.gateway.service import open_database

    open_database(read_settings([])).close()
    print("The database is up to date.")
