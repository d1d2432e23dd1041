"""The command line. Each command lives in its own module, imported only when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App

from .. import __version__
from .._spelling import as_flags
from .._text import printable
from ..errors import InputError

# Each command's module, and its line in --help, which imports none of them.
_COMMANDS = {
    "demo": ("demo", "Scan a simulated market with planted links."),
    "check": ("check", "Show what is read from price files, and their flaws."),
    "scan": ("scan", "Find who leads whom among all the series in price files."),
    "watch": ("watch", "Follow price files as they grow, and forecast."),
    "pair": ("pair", "Compare two series in both directions."),
    "tree": ("tree", "Find the most probable context tree of a sequence."),
    "classify": ("classify", "Assign DNA or RNA sequences to families or taxa."),
    "compress": ("coding", "Compress a file, and keep the original."),
    "decompress": ("coding", "Restore a file that compress wrote."),
}


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="prequential",
        help="Who leads whom, and other inference with no model to tune.",
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (name, (module, line)) in enumerate(_COMMANDS.items()):
        # A command's own --help shows its whole docstring.
        listed = None if name in arguments else line
        app.command(f"{__name__}.{module}:{name}", name=name, help=listed, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command, and turns bad input into one message and exit status 1."""
    if arguments is None:
        # The libraries that a command imports live until it ends. Searching them for garbage,
        # as they load and again at exit, would take a fifth of a typical run.
        gc.freeze()
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with as_flags():
            _run(arguments)
    except BrokenPipeError:
        sys.exit(141)  # The reader, such as `head`, has left.
    except (InputError, OSError) as error:
        sys.exit(f"prequential: {printable(str(error))}")
    except MemoryError:
        sys.exit("prequential: the data do not fit in memory; take less at a time")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: Sequence[str]) -> None:
    try:
        _app(arguments)(arguments)
    except KeyboardInterrupt:
        _drop_output()  # Its reader may be what the command was waiting for.
        raise
    finally:
        try:
            sys.stdout.flush()
        except OSError as error:
            _drop_output()
            raise type(error)(f"cannot write to standard output: {error.strerror}") from None


def _drop_output() -> None:
    """Discards what is still to be written, which Python would otherwise try again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _replace_closed_streams() -> None:
    """Stands in for a stream that was closed, as by `>&-`, which Python leaves as `None`.

    Input and output are opened the wrong way round, so that using either is an ordinary error.
    """
    stand_ins = {
        "stdin": (os.O_WRONLY, "r"),
        "stdout": (os.O_RDONLY, "w"),
        "stderr": (os.O_WRONLY, "w"),
    }
    for name, (flags, mode) in stand_ins.items():
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
