"""The command line. Each command lives in its own module, imported only when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence

from cyclopts import App

from .. import __version__
from .._text import printable
from ..errors import InputError

app = App(
    name="prequential",
    help="Who leads whom, and other inference with no model to tune.",
    version=__version__,
    result_action="return_value",
)
app.command("prequential.cli.demo:demo", name="demo")
app.command("prequential.cli.check:check", name="check")
app.command("prequential.cli.scan:scan", name="scan")
app.command("prequential.cli.pair:pair", name="pair")
app.command("prequential.cli.tree:tree", name="tree")
app.command("prequential.cli.classify:classify", name="classify")
app.command("prequential.cli.coding:compress", name="compress")
app.command("prequential.cli.coding:decompress", name="decompress")


def _with_flags(message: str) -> str:
    """A message that suggests Python keywords, such as date_order="dmy", with flags instead."""
    keyword = r"\b(pass|or|with|needs) ([a-z_]+)=(?:\"([^\"]*)\")?"
    return re.sub(
        keyword, lambda m: f"{m[1]} --{m[2].replace('_', '-')} {m[3] or ''}".strip(), message
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command, and turns bad input into one message and exit status 1."""
    if arguments is None:
        # The libraries that a command imports live until it ends. Searching them for garbage,
        # as they load and again at exit, would take a fifth of a typical run.
        gc.freeze()
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has left; stop Python from flushing into the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"prequential: {printable(_with_flags(str(error)))}")
    except KeyboardInterrupt:
        sys.exit(130)
