"""Getting what a scenario prints, and the exception that ends it, to the host."""

import contextlib
import io
import linecache
import os
import sys
import traceback
from collections.abc import Iterator

from wit_world.imports import events

_SDK = os.path.dirname(__file__)
_PROJECT = os.path.join(os.path.dirname(_SDK), "")


def prepare() -> None:
    """Loads what a traceback needs. A pack can read files, and so import modules, only while it is being built."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None)
        if path and path.startswith(_PROJECT):
            linecache.getlines(path)
    try:
        traceback.format_exceptoin()  # type: ignore[attr-defined]
    except AttributeError:
        # The misspelling is meant: it brings in the modules behind "Did you mean".
        traceback.format_exc()
    # Checking the sources again would find them gone.
    linecache.checkcache = lambda filename=None: None
    # A host call that settles the case does not return, so nothing may wait in a buffer.
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(io.FileIO(descriptor, "w", closefd=False), "utf-8", "replace", write_through=True)
        for descriptor in (1, 2)
    )


@contextlib.contextmanager
def reported() -> Iterator[None]:
    """Logs an exception with its traceback, and ends the instance."""
    try:
        yield
    except BaseException as error:
        events.log(_account(error))
        os._exit(1)


def _account(error: BaseException) -> str:
    # The traceback starts where the author's code does.
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_SDK):
        frames = frames.tb_next
    # The message comes first too, because a report's row may have room for no more.
    lines = traceback.format_exception_only(error) if frames else []
    lines += traceback.format_exception(type(error), error, frames, limit=-12)
    return "".join(lines).replace(f'File "{_PROJECT}', 'File "')
