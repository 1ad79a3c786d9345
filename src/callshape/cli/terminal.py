"""Writes to the terminal. Whatever came from a span stays plain text."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from callshape.pipeline.text import printable, printable_json

if TYPE_CHECKING:
    from pydantic import BaseModel

WIDTH = 100


def width() -> int:
    return max(60, min(WIDTH, shutil.get_terminal_size().columns)) if sys.stdout.isatty() else WIDTH


def echo(text: str) -> None:
    """Prints a line. A reader that has left, as `head` does, changes no exit code."""
    try:
        click.echo(text)
    except BrokenPipeError:
        discard_output()


def discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(text: str = "", *, indent: int = 0, hang: int = 0, bold: bool = False) -> None:
    margin = " " * indent
    lines = textwrap.fill(
        printable(text), width(), initial_indent=margin, subsequent_indent=margin + " " * hang, break_on_hyphens=False
    )
    echo(click.style(lines, bold=bold or None))


def grid(headings: Sequence[str], rows: Iterable[Sequence[object]], *, indent: int = 0, fit: bool = True) -> None:
    """Cells fold to fit the width, unless `fit` is off. Nothing is cut."""
    cells = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    sizes = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if fit and indent + sum(sizes) + 2 * len(sizes) - 2 > width():
        _folded(cells, indent)
        return
    for number, row in enumerate(cells):  # the common case, without the import that folding needs
        line = "  ".join(cell.ljust(size) for cell, size in zip(row, sizes, strict=True))
        echo(click.style(" " * indent + line.rstrip(), dim=number == 0 or None))


def print_json(*documents: "BaseModel", as_list: bool = False) -> None:
    texts = [document.model_dump_json(indent=2) for document in documents]
    echo(printable_json("[" + ",\n".join(texts) + "]" if as_list else texts[0]))


def _folded(cells: list[list[str]], indent: int) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(Text(name), overflow="fold") for name in cells[0]), box=None, pad_edge=False, header_style="dim"
    )
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    with (console := Console(width=width())).capture() as drawn:
        console.print(Padding(table, (0, 0, 0, indent), expand=False))
    echo(drawn.get().rstrip("\n"))
