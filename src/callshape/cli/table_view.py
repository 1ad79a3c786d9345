"""The table, as `show` prints it."""

from callshape.cli.terminal import grid, say
from callshape.pipeline.publish.feed import withheld_patterns
from callshape.schemas.table import Row, Table
from callshape.wording import calibration
from callshape.wording.amounts import count, shown_name

_BAR = 10


def print_workload(table: Table, row: Row) -> None:
    _print_heading(table)
    say()
    _print_row(row, table.floor)


def _print_heading(table: Table) -> None:
    window = f"the {count(table.window_days, 'day')} to {table.as_of:%Y-%m-%d %H:%M} UTC"
    say(f"Version {table.version}, org {table.org}: {window}")


def print_table(table: Table) -> None:
    _print_heading(table)
    seen = [row for row in table.patterns if row.traces or row.smallest_n or row.left_out]
    for row in seen:
        say()
        _print_row(row, table.floor)
    if any(figure.basis == "calibrated" for row in seen for figure in row.figures.values()):
        say()
        say(calibration.CALIBRATED)
    if unseen := [row.pattern for row in table.patterns if row not in seen]:
        say()
        say(f"Still guesses (heuristic), with 0 of {table.floor} units: {', '.join(unseen)}.")
    if withheld := withheld_patterns(table):
        say(f"Left out of the feed, being weaker than its basis: {', '.join(withheld)}. See `callshape feed --help`.")


def _print_row(row: Row, floor: int) -> None:
    print_figures(row, floor)
    for line in calibration.remarks(row):
        say(line, indent=2, hang=2)


def print_figures(row: Row, floor: int) -> None:
    progress = ""
    if row.smallest_n < floor:
        done = _BAR * row.smallest_n // floor
        progress = f"  [{'#' * done}{'.' * (_BAR - done)}] {row.smallest_n} of {floor}"
    title = row.pattern if row.title == row.pattern else f"{shown_name(row.title)} ({row.pattern})"
    basis = row.basis.upper() + " (short of measured)" * (row.basis == "calibrated")
    say(f"{title}  {basis}  {count(row.traces, 'unit')}{progress}", bold=True)
    has_guesses = any(figure.basis == "heuristic" for figure in row.figures.values())
    grid(
        ["figure", "basis", "value", *(["seen so far"] if has_guesses else []), "95% interval", "prior", "n"],
        (
            [
                calibration.FIGURE_NAMES[name],
                figure.basis,
                calibration.marked(name, figure.value, figure.basis),
                *(
                    [calibration.amount(name, figure.observed) if figure.basis == "heuristic" else ""]
                    if has_guesses
                    else []
                ),
                calibration.figure_interval(name, figure),
                "-" if figure.prior is None else calibration.amount(name, figure.prior),
                f"{figure.n:,}",
            ]
            for name, figure in row.figures.items()
            if calibration.says_something(row, name)
        ),
        indent=2,
    )
