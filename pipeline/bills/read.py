"""Reads one file of a bill, whole or not at all: half a bill would look like a gap."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from callshape.pipeline.bills.cells import BadCellError, Row, Spelling
from callshape.pipeline.bills.layouts import LAYOUTS, Layout
from callshape.pipeline.bills.lines import Bill, BillLine, Charge
from callshape.pipeline.core.clock import DAY_NS
from callshape.pipeline.core.csv_tables import plain_heading, read_csv_table
from callshape.pipeline.core.errors import UsageError
from callshape.pipeline.core.text import read_text

MAX_BILL_BYTES = 256 << 20
_OPENAI_RESULTS = re.compile(r"organization\.(costs|usage\.(completions|embeddings))\.result")
_TIME_HEADINGS = {"starttime", "endtime", "starttimeiso", "endtimeiso", "startingat", "endingat"}
_FOOTERS = re.compile(r"(grand |sub)?(total|sum)s?\b", re.IGNORECASE)
_COLUMNS_SHOWN = 12


class _Table(NamedTuple):
    headings: list[str]  # as written
    rows: list[tuple[str, dict[str, str]]]  # each one's place, and its cells by plain heading
    writes_points: bool = True
    has_more_pages: bool = False


def read_bill(path: Path) -> Bill:
    """Raises UsageError, naming the file, the place and the remedy."""
    if path.is_file() and path.stat().st_size > MAX_BILL_BYTES:
        raise UsageError(f"{path} is over {MAX_BILL_BYTES >> 20} MiB. Export fewer days at a time")
    text = read_text(path).lstrip("\ufeff")
    table = _api_pages(text, path) if text.lstrip().startswith(("{", "[")) else _csv(text, path)
    if _is_idle(table.headings):
        return Bill("", [])
    if not (layout := _layout_of(table.headings)):
        raise _unknown_layout(path, table.headings)
    spelling = Spelling((cell for _, row in table.rows for cell in row.values()), writes_points=table.writes_points)
    lines: list[BillLine] = []
    for place, cells in table.rows:
        try:
            lines += _lines(layout, Row(cells, spelling))
        except BadCellError as error:
            raise UsageError(f"{path}, {place}: {error}") from None
    if layout.is_per_call and lines:
        edges = {extreme(line.start_ns for line in lines) for extreme in (min, max)}
        lines = [line._replace(is_partial=line.start_ns in edges) for line in lines]
    return Bill(layout.name, lines, table.has_more_pages)


def _lines(layout: Layout, row: Row) -> list[BillLine]:
    if any(_FOOTERS.match(text or "") for text in (row.text(*layout.start), row.text("model"), row.text(*row.cells))):
        return []
    if (start_ns := row.time_ns(*layout.start)) is None:
        raise BadCellError("it has no date. Give one, or remove this row")
    midnight = start_ns // DAY_NS * DAY_NS
    if (end_ns := row.time_ns(*layout.end)) is None:
        start_ns, end_ns = midnight, midnight + DAY_NS
    elif not start_ns < end_ns <= midnight + DAY_NS:
        raise BadCellError("its time does not lie within one day in UTC. Export the bill by day")
    provider = layout.provider or (row.text("provider", "vendor") or "other").lower()
    return [
        BillLine(provider, layout.export, start_ns, end_ns, charge, layout.is_rounded)
        for charge in list(layout.charges(row)) or [Charge()]
    ]


def _layout_of(headings: Iterable[str]) -> Layout | None:
    plain = set(map(_plain, headings))
    return next((layout for layout in LAYOUTS if all(plain & {*names} for names in layout.needs)), None)


def _plain(heading: str) -> str:
    """Keeps a currency sign, so that "cost (€)" is not taken for dollars."""
    return plain_heading(re.sub(r"[€£¥₹₩¢]", "other", heading)) or heading.strip().replace("$", "usd")


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())


def _is_idle(headings: list[str]) -> bool:
    return bool(headings) and set(map(_plain, headings)) <= _TIME_HEADINGS


def _unknown_layout(path: Path, headings: list[str]) -> UsageError:
    shown = ", ".join(heading[:30] for heading in headings[:_COLUMNS_SHOWN]) + (
        ", ..." if headings[_COLUMNS_SHOWN:] else ""
    )
    return UsageError(
        f"{path} is no bill that callshape knows: its columns are {shown or 'missing'}. Give an export of OpenAI, "
        "Anthropic or OpenRouter, or a CSV with the columns day, model and usd, in dollars"
    )


def _csv(text: str, path: Path) -> _Table:
    if not (table := read_csv_table(text, lambda headings: bool(_layout_of(headings)) or _is_idle(headings))):
        first = read_csv_table(text, lambda headings: len(headings) > 2)
        raise _unknown_layout(path, first.headings if first else [])
    plain, rows = list(map(_plain, table.headings)), []
    if doubled := {name for name in plain if name and plain.count(name) > 1}:
        raise UsageError(f"{path} has two columns named {min(doubled)}. Remove one")
    width = max(place for place, name in enumerate(plain) if name) + 1
    for line, row in table.rows:
        if any(map(str.strip, row[len(plain) :])) or any(re.search(r"\n.*\d{4}-\d\d-\d\d", cell) for cell in row):
            raise UsageError(f"{path}, line {line}: its cells do not fit the headings. Look for a stray quote or comma")
        is_note = sum(bool(cell.strip()) for cell in row) == 1 and not row[0].strip()[:1].isdigit() and row[0].strip()
        if len(row) < width and not is_note and line == text.count("\n") + 1:
            raise UsageError(f"{path}, line {line}: the file is cut short. Export it again")
        if not is_note:
            rows.append((f"line {line}", {name: _tidy(cell) for name, cell in zip(plain, row, strict=False)}))
    return _Table(table.headings, rows, writes_points=table.delimiter == ",")


def _api_pages(text: str, path: Path) -> _Table:
    """One row for each result of each bucket. The file may hold a page, several in a row, or a list of buckets."""
    buckets: dict[str, dict[str, Any]] = {}
    has_more = False
    try:
        for document in _documents(text):
            for page in document if isinstance(document, list) else [document]:
                has_more = page.get("has_more") is True
                # Pages that overlap repeat whole buckets.
                buckets |= {json.dumps(bucket, sort_keys=True): bucket for bucket in page.get("data", [page])}
        rows = [
            (
                f"bucket {number}",
                dict(_flat({k: v for k, v in bucket.items() if k not in ("results", "object")} | result)),
            )
            for number, bucket in enumerate(buckets.values(), start=1)
            for result in bucket.get("results") or [{}]
        ]
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: the JSON is cut short or damaged. Fetch it again") from None
    except (AttributeError, TypeError, RecursionError):
        raise _unknown_layout(path, []) from None
    kinds = {row["object"] for _, row in rows if "object" in row}
    if other := {kind for kind in kinds if not _OPENAI_RESULTS.fullmatch(kind)}:
        raise UsageError(f"{path} holds {min(other)[:60]}, which is not read. Give costs, completions or embeddings")
    if len(kinds) > 1:
        raise UsageError(f"{path} holds both {' and '.join(sorted(kinds))}. Put each in a file of its own")
    headings = list(dict.fromkeys(name for _, row in rows for name in row)) or ["start_time"]
    return _Table(headings, rows, has_more_pages=has_more)


def _documents(text: str) -> Iterator[Any]:
    decoder, gap, at = json.JSONDecoder(parse_float=str), re.compile(r"[\s\x1a\0]*"), 0
    while (blank := gap.match(text, at)) and blank.end() < len(text):
        document, at = decoder.raw_decode(text, blank.end())
        yield document


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, prefix + key)
        else:
            yield plain_heading(prefix + key), "" if value is None else _tidy(str(value))
