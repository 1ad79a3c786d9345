"""The table, as `show` prints it."""

from callshape.cli.options import served_basis
from callshape.cli.terminal import grid, say
from callshape_pipeline.publish.feed import sent_labels
from callshape_pipeline.wording import calibration
from callshape_pipeline.wording.amounts import count
from callshape_schemas.priors import Basis
from callshape_schemas.table import Row, Table

_BAR = 10


def print_workload(table: Table, row: Row) -> None:
    _print_heading(table)
    say()
    print_figures(row, table.floor)
    _print_remarks(calibration.remarks(row))


def _print_heading(table: Table) -> None:
    window = f"the {count(table.window_days, 'day')} to {table.as_of:%Y-%m-%d %H:%M} UTC"
    say(f"Version {table.version}{', a look back' * table.is_look_back}, org {table.org}: {window}")


def print_table(table: Table) -> None:
    _print_heading(table)
    seen = [row for row in table.patterns if row.traces or row.smallest_n or row.left_out]
    labels = sent_labels(table, served_basis())
    for row in seen:
        say()
        print_figures(row, table.floor, label := labels.get(row.pattern))
        _print_remarks([calibration.feed_sentence(row, label), *calibration.remarks(row)])
    if any(figure.basis == "calibrated" for row in seen for figure in row.figures.values()):
        say()
        say(calibration.CALIBRATED)
    if unseen := [row.pattern for row in table.patterns if row not in seen]:
        say()
        say(f"Still guesses (heuristic), with 0 of {table.floor} units: {', '.join(unseen)}.")


def _print_remarks(lines: list[str]) -> None:
    for line in lines:
        say(line, indent=2, hang=2)


def print_figures(row: Row, floor: int, label: Basis | None = None) -> None:
    """`label` is that under which the row is sent to the estimator, if it is."""
    progress = ""
    if row.smallest_n < floor:
        done = _BAR * row.smallest_n // floor
        progress = f"  [{'#' * done}{'.' * (_BAR - done)}] {row.smallest_n} of {floor}"
    title = row.pattern if row.title == row.pattern else f"{row.title} ({row.pattern})"
    basis = row.basis.upper() + " (short of measured)" * (row.basis == "calibrated")
    say(f"{title}  {basis}  {count(row.traces, 'unit')}{progress}", bold=True)
    has_guesses = any(figure.basis == "heuristic" for figure in row.figures.values())
    is_sent = bool(label and row.sent)
    grid(
        ["figure", "basis", "value", *["seen so far"] * has_guesses, *["sent"] * is_sent, "95% interval", "prior", "n"],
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
                *[calibration.sent_amount(row, name)] * is_sent,
                calibration.figure_interval(name, figure),
                "-" if figure.prior is None else calibration.amount(name, figure.prior),
                f"{figure.n:,}",
            ]
            for name, figure in row.figures.items()
            if calibration.says_something(row, name)
        ),
        indent=2,
    )
