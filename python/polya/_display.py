"""What notebooks and terminals are shown."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int, int], object] | None

MOST_ROWS = 40


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left_out: int = 0, align: str = "right") -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["left"] + [align] * len(cells)
        style = "text-align:{};white-space:pre-line"
        parts = (
            f'<{tag} style="{style.format(side)}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(line("td", row) for row in rows)
    more = f"<p>and {left_out:,} more</p>" if left_out else ""
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{more}"


def remarks(warnings: Iterable[str], notes: Iterable[str]) -> str:
    style = "border-left:4px solid #c4540a;padding-left:8px;white-space:pre-line"
    shown = [f'<p style="{style}"><b>Warning:</b> {escape(warning)}</p>' for warning in warnings]
    return "".join(shown + [f"<p>{escape(note)}</p>" for note in notes])


def framed(page: str) -> str:
    """A whole page inside a notebook, where its styles touch nothing else."""
    return f'<div><iframe sandbox style="width:100%;height:520px;border:0" srcdoc="{escape(page)}"></iframe></div>'


@contextmanager
def reporting(progress: Progress) -> Iterator[Callable[[int, int], object] | None]:
    """The function to call with the draws done and due. By default it writes a line if a person is watching."""
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not isinstance(progress, bool):
        yield progress
        return
    due, width = time.monotonic() + 0.5, 0

    def show(done: int, total: int) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            line = f"sampling: {done:,} of {total:,} draws" if done else "warming up"
            due, width = time.monotonic() + 0.25, max(width, len(line))
            print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)

    try:
        yield show if progress else None
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)
