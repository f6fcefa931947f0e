"""The command line. Each command is one thin module, which imports what it needs when it runs."""

import atexit
import gc
import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from ogive import __version__
from ogive._core.errors import InputError
from ogive.cli.interrupts import stopping_promptly
from ogive.cli.terminal import tell

#: Each is a module here with a function of the same name, in the order that --help lists them.
COMMANDS = [
    "init",
    "simulate",
    "compare",
    "assemble",
    "evaluate",
    "score",
    "preview",
    "serve",
    "take",
    "explain",
    "check",
    "convert",
    "calibrate",
    "compare-fits",
    "link",
    "sum-scores",
    "compare-models",
    "lm-eval",
]

BAD_INPUT = 2


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ogive {__version__}")
        raise typer.Exit


def _ogive(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Computerized adaptive testing: calibrate, simulate, deliver and score."""


def command_line(arguments: list[str]) -> typer.Typer:
    """Options take a while to set up, so a command that `arguments` do not name is only listed."""
    app = typer.Typer(
        callback=_ogive,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in set(arguments[:1]).intersection(COMMANDS) or COMMANDS:
        name = command.replace("-", "_")
        run = getattr(import_module(f"ogive.cli.{name}"), name)
        app.command(command, help=run.__doc__)(run if command in arguments else lambda: None)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. Bad input gives one message and status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Numba and matplotlib load many objects, and sweeping them takes much of a short command.
    gc.set_threshold(350_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
    with stopping_promptly(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        try:
            command_line(arguments)(arguments, prog_name="ogive")
        except InputError as error:
            tell(f"Error: {error}")
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            tell(f"Error: {place}{error.strerror or error}.")
    sys.exit(BAD_INPUT)
