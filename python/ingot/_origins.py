"""Finds the Python lines that a kernel's source was written on."""

import collections
import inspect
import linecache
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)
_MOST_CALLERS = 4


def _line_in(lines: list[str], text: str, near: int) -> int | None:
    """Where `text` starts. It may have been dedented, or had fields filled in."""
    wanted = [(n, line.strip()) for n, line in enumerate(text.splitlines()) if line.strip()]
    votes = collections.Counter(
        number - offset
        for offset, piece in wanted
        for number, line in enumerate(lines, 1)
        if piece in line and number > offset
    )
    start = max(votes, key=lambda first: (votes[first], -abs(first - near)), default=None)
    return start if start is not None and 2 * votes[start] > len(wanted) else None


def find_origin(text: str) -> tuple[str, int] | None:
    """The file and line in one of the nearest callers outside Ingot, if `text` is there."""
    callers: dict[str, int] = {}
    frame = inspect.currentframe()
    while frame is not None and len(callers) < _MOST_CALLERS:
        if not frame.f_code.co_filename.startswith(_PACKAGE):
            callers.setdefault(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    for file, call in callers.items():
        if start := _line_in(linecache.getlines(file), text, call):
            return file, start
    return None
