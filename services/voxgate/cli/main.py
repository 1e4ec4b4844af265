"""The `voxgate` command. It imports only the module of the command that is run, so clients start quickly."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from voxgate.client import ApiError
from voxgate.runtime.errors import SetupError

ERROR = 2

_RUN, _LOG_IN, _ADMINISTER, _MEASURE = "Run", "Enrol and log in", "Administer", "Measure and train"
# Each module's heading in the help, and its commands. With none listed, the module is a group of that name.
_MODULES: dict[str, tuple[str, tuple[str, ...]]] = {
    "demo": (_RUN, ("demo",)),
    "web": (_RUN, ("web",)),
    "serve": (_RUN, ("serve", "migrate")),
    "login": (_LOG_IN, ("enroll", "verify", "challenge", "respond", "decision")),
    "audit": (_ADMINISTER, ("audit",)),
    "users": (_ADMINISTER, ()),
    "keys": (_ADMINISTER, ()),
    "tenants": (_ADMINISTER, ()),
    "master-key": (_ADMINISTER, ()),
    "models": (_ADMINISTER, ()),
    "load": (_MEASURE, ("load",)),
    "calibrate": (_MEASURE, ("calibrate",)),
    "train": (_MEASURE, ("train",)),
    "reproduce": (_MEASURE, ("reproduce",)),
    "evaluate": (_MEASURE, ()),
}


def build(command: str = "") -> typer.Typer:
    """The application, whole or with only the part that holds `command`."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_voxgate)
    holders = [name for name, (_, commands) in _MODULES.items() if command in (commands or [name])]
    for name in holders or _MODULES:
        heading, commands = _MODULES[name]
        part: typer.Typer = import_module(f"voxgate.cli.{name.replace('-', '_')}").app
        if commands:
            for each in part.registered_commands:
                each.rich_help_panel = heading
            app.add_typer(part)
        else:
            app.add_typer(part, name=name, no_args_is_help=True, rich_help_panel=heading)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("voxgate"))
        raise typer.Exit


def _voxgate(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    """Self-hosted voice authentication: the right voice, the right answer, said now.

    Commands call the gateway at VOXGATE_ADDRESS, with VOXGATE_API_KEY.
    A `voxgate serve` on this machine needs neither. Errors exit with 2.
    """


def main() -> None:
    # Work is spread over requests or recordings. Threads inside BLAS would only fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        build(sys.argv[1] if sys.argv[1:] else "")()
    except (ApiError, SetupError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error, ApiError) and "Failed to connect" in error.message:
            print("Is `voxgate serve` running? VOXGATE_ADDRESS says where to find it.", file=sys.stderr)
        sys.exit(ERROR)
    except Exception:
        # Python's own exit code, 1, would read as REJECT.
        sys.excepthook(*sys.exc_info())
        sys.exit(ERROR)


if __name__ == "__main__":
    main()
