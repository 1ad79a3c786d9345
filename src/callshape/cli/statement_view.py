"""What `statement` prints."""

from collections import Counter
from datetime import timedelta

import pyarrow as pa

from callshape.cli.results import write_result
from callshape.cli.terminal import echo, grid, say
from callshape_pipeline.money.wording import statement as wording
from callshape_pipeline.money.wording.statement import KIND_NAMES, Line, to_the_cent
from callshape_pipeline.wording.amounts import day_in_words
from callshape_schemas.money.statement import Statement

_ROWS_SHOWN = 20
_WIDTH = 160  # amounts and names are never folded to fit less


def print_statement(statement: Statement, dimensions: list[str], *, shows_all: bool) -> None:
    """`dimensions` are those of its keys that an owner can set."""
    month = wording.first_day(statement)
    if not (statement.rows or statement.unbilled_rows or statement.unbilled_days):
        say(f"{month:%B %Y} has no bill and no traced spend. Give another with --month YYYY-MM.")
        return
    say(wording.headline(statement), bold=True)
    lines, blanks = wording.lines(statement), [""] * (len(statement.by) - 1)
    total = _summed(("total", *blanks), lines)
    if not shows_all and len(rest := lines[_ROWS_SHOWN:]) > 1:
        lines[_ROWS_SHOWN:] = [_summed((f"({len(rest):,} more: --all)", *blanks), rest)]
    own = {"own": f"{month:%B} alone"} if total.cents["adjustment"] else {}
    names = KIND_NAMES | {
        "total": "billed",
        **own,
        "previous": f"{month - timedelta(days=1):%B}",
        "unbilled": "not billed",
    }
    columns = [column for column in names if any(line.cents[column] for line in lines)]
    grid(
        [*statement.by, *(names[column] for column in columns)],
        (
            [*line.keys, *(to_the_cent(line.cents[c] / 100) if line.cents[c] else "-" for c in columns)]
            for line in [*lines, total]
        ),
        indent=2,
        columns=_WIDTH,
    )
    if start := statement.billed_from:
        say(f"The bills begin on {day_in_words(start)}, so they are only a part of {start:%B}.")
    for days in statement.unbilled_days:
        say(f"{wording.unbilled_sentence(days)}.", hang=2)
    if dimensions and (config := wording.owners_config(statement, dimensions[0])):
        say("To give what is unallocated an owner, add to the config:")
        echo("\n".join(f"  {line}" for line in config))


def write_statement_csv(statement: Statement) -> None:
    amounts = {(*row.keys.values(), row.kind): [row.usd, 0.0] for row in statement.rows}
    for row in statement.unbilled_rows:
        amounts.setdefault((*row.keys.values(), row.kind), [0.0, 0.0])[1] = row.usd
    names = ["month", *statement.by, "kind", "usd", "unbilled_usd"]
    rows = [(statement.month, *keys, *own) for keys, own in amounts.items()]
    write_result(
        pa.table([[row[place] for row in rows] for place in range(len(names))], names).to_reader(), "csv", None
    )


def _summed(keys: tuple[str, ...], lines: list[Line]) -> Line:
    cents = Counter[str]()
    for line in lines:
        cents.update(line.cents)
    return Line(keys, cents)
