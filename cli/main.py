"""The entry point: the list of commands, and how errors become exit statuses."""

import logging
import signal
import sqlite3
import sys
from typing import Annotated

import typer

from ..runtime.errors import BackendError, InputError
from . import (
    adapt,
    bench,
    calibrate,
    compare,
    demo,
    detect,
    doctor,
    evaluate,
    export,
    fleet,
    label,
    live,
    replay,
    report,
    review,
    track,
    train,
)
from .console import ConsoleHandler, results, say

BAD_INPUT, FAILURE = 2, 1
_TRAIN_EXTRA = frozenset(
    {"matplotlib", "onnx", "onnxscript", "pycocotools", "safetensors", "timm", "torch", "torchvision", "yaml"}
)
_WRONG_PATH = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)

app = typer.Typer(
    help="Turn a vehicle, a camera and a GPS receiver into a road-damage survey.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    replay.replay,
    fleet.fleet,
    live.live,
    doctor.doctor,
    detect.detect,
    track.track,
    report.report,
    review.review,
    compare.compare,
    train.train,
    adapt.adapt,
    adapt.pick,
    label.label,
    evaluate.evaluate,
    export.export,
    bench.bench,
):
    app.command()(command)
app.add_typer(calibrate.app, name="calibrate")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        results.print(f"pavecam {version('pavecam')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    logger = logging.getLogger("pavecam")
    logger.addHandler(ConsoleHandler())
    logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a shutdown keeps what Ctrl-C keeps
    try:
        app(prog_name="pavecam")
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:  # Typer's status for Ctrl-C
            _fail("Interrupted.", FAILURE)
        raise
    except InputError as error:
        _fail(f"error: {error}", BAD_INPUT)
    except BackendError as error:
        _fail(f"error: the GPU failed: {error}. Try again with --backend cpu.", FAILURE)
    except _WRONG_PATH as error:
        _fail(
            f"error: {error.filename2 or error.filename}: {error.strerror}. Check the path and its permissions.",
            BAD_INPUT,
        )
    except (OSError, sqlite3.OperationalError) as error:
        _fail(f"error: {error}. Check that the disk is attached, writable and not full.", FAILURE)
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        _fail(
            'error: this command needs the train extra. In pavecam\'s folder, run: pip install ".[train]"',
            FAILURE,
        )


def _fail(message: str, status: int) -> None:
    say(message)
    sys.exit(status)
