"""The `voxgate` command. It imports only the module of the command that is run, so clients start quickly."""

import os
import sys
from importlib import import_module

import typer

from voxgate.client import ApiError
from voxgate.runtime.errors import SetupError

ERROR = 2

# Each module's `app` holds either the commands named here or, as a group, their subcommands.
_COMMANDS = {
    "serve": ("serve", "migrate"),
    "web": ("web",),
    "demo": ("demo",),
    "login": ("enroll", "verify", "challenge", "respond", "decision"),
    "train": ("train",),
    "calibrate": ("calibrate",),
    "reproduce": ("reproduce",),
    "audit": ("audit",),
    "load": ("load",),
}
_GROUPS = ("users", "keys", "tenants", "master-key", "models", "evaluate")


def build(command: str = "") -> typer.Typer:
    """The application, whole or with only the part that holds `command`."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Self-hosted voice authentication: the right voice, the right answer, said now.")(
        lambda: None
    )
    known = command in _GROUPS or any(command in names for names in _COMMANDS.values())
    for module, names in _COMMANDS.items():
        if command in names or not known:
            app.add_typer(import_module(f"voxgate.cli.{module}").app)
    for group in _GROUPS:
        if command == group or not known:
            app.add_typer(
                import_module(f"voxgate.cli.{group.replace('-', '_')}").app, name=group, no_args_is_help=True
            )
    return app


def main() -> None:
    # Work is spread over requests or recordings. Threads inside BLAS would only fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        build(sys.argv[1] if sys.argv[1:] else "")()
    except (ApiError, SetupError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(ERROR)
    except Exception:
        # Python's own exit code, 1, would read as REJECT.
        sys.excepthook(*sys.exc_info())
        sys.exit(ERROR)


if __name__ == "__main__":
    main()
