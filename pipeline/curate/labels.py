"""Reads outcome labels, as spreadsheets and eval tools save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from callshape.pipeline.curate.verdicts import METHODS, OUTCOME_WORDS
from callshape.pipeline.errors import UsageError
from callshape.pipeline.ingest.ids import hex_id
from callshape.pipeline.store.database import Database, query, transaction
from callshape.pipeline.text import read_text
from callshape.schemas.priors import OUTCOMES

# Headings, without case, spaces or punctuation. Of several, the first listed is used.
_HEADINGS = {
    "trace_id": ("traceid", "contexttraceid", "trace", "id"),
    "outcome": ("outcome", "correct", "iscorrect", "success", "passed", "pass", "verdict", "label", "result", "score"),
    "method": ("method", "judgingmethod", "judgedby", "howjudged", "judge", "annotatorkind"),
}
_METHOD_WORDS = {word: method for method, words in METHODS.items() for word in (method, *words)}
_HEADING_ROWS = 50


class Label(NamedTuple):
    trace_id: str
    method: str
    outcome: str
    line: int


@dataclass
class Labels:
    accepted: list[Label] = field(default_factory=list)
    refused: list[tuple[int, str]] = field(default_factory=list)  # line and cause


def parse_trace_id(text: str) -> str | None:
    text = text.strip().lstrip("'")
    found = hex_id(text.replace("-", "") if len(text) == 36 else text, 32)
    return found if re.fullmatch(r"(?!0+$)[0-9a-f]{32}", found) else None


def read_labels(path: Path, own_words: Mapping[str, str]) -> Labels:
    text = read_text(path).lstrip("\ufeff")
    words = {**OUTCOME_WORDS, **{word.lower(): outcome for word, outcome in own_words.items()}}
    labels = Labels()
    claims: dict[tuple[str, str], list[Label]] = {}
    for line, cells in _json_rows(text) if text.lstrip().startswith(("{", "[")) else _csv_rows(text, path):
        found = _label(line, cells, words) if cells is not None else "it cannot be split into the expected fields"
        if isinstance(found, Label):
            claims.setdefault((found.trace_id, found.method), []).append(found)
        else:
            labels.refused.append((line, found))
    for same in claims.values():
        if len({label.outcome for label in same}) == 1:
            labels.accepted.append(same[0])
        else:
            lines = ", ".join(str(label.line) for label in same)
            labels.refused += [(label.line, f"lines {lines} conflict on one trace; keep one") for label in same]
    labels.refused.sort()
    return labels


def store_labels(db: Database, org: str, labels: list[Label]) -> pl.DataFrame:
    """Returns each label's line, whether its trace is stored, and the outcome that it replaced."""
    given = pl.DataFrame(labels, dict(zip(Label._fields, (str, str, str, int), strict=True)), orient="row")
    with transaction(db):
        return query(db, "ingest/labels", org=org, given=given)


def _label(line: int, cells: dict[str, str], words: Mapping[str, str]) -> Label | str:
    trace_id = parse_trace_id(cells.get("trace_id", ""))
    outcome = words.get(cells.get("outcome", "").lower())
    method = _METHOD_WORDS.get(re.sub(r"[\W_]+", " ", cells.get("method", "").lower()).strip())
    if not trace_id:
        return "its trace id is not 32 hex digits; keep spreadsheets from reading ids as numbers"
    if not outcome:
        return f"its outcome is none of {', '.join(OUTCOMES)}, correct or incorrect"
    if not method:
        return f"its method is none of {', '.join(METHODS)}"
    return Label(trace_id, method, outcome, line)


def _columns(headings: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", re.sub(r"\(.*\)", "", heading.lower())) for heading in headings]
    found = {field: [plain.index(name) for name in names if name in plain] for field, names in _HEADINGS.items()}
    return {field: places[0] for field, places in found.items() if places}


def _json_rows(text: str) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Objects, one a line or in an array."""
    decoder, place, line = json.JSONDecoder(), 0, 1
    while start := re.compile(r"[^\s,\[\]\ufeff\x1a]").search(text, place):
        line += text.count("\n", place, start.start())
        try:
            found, place = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            found, place = None, text.find("\n", start.start()) % (len(text) + 1)
        if isinstance(found, dict):
            values = ["" if value is None else str(value).strip() for value in found.values()]
            yield line, {field: values[index] for field, index in _columns(list(found)).items()}
        else:
            yield line, None
        line += text.count("\n", start.start(), place)


def _csv_rows(text: str, path: Path) -> Iterator[tuple[int, dict[str, str] | None]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for headings in reader:  # titles may stand above the headings
            columns = _columns(headings)
            if {"trace_id", "outcome"} <= columns.keys():
                line = reader.line_num + 1
                for row in reader:
                    cells = {field: row[index].strip() for field, index in columns.items() if index < len(row)}
                    if reader.line_num > line and _swallows_rows(row, delimiter):
                        yield line, None
                    elif any(cell.strip(" \x1a") for cell in row) and row != headings:
                        yield line, cells
                    line = reader.line_num + 1
                return
            if reader.line_num > _HEADING_ROWS:
                break
    raise UsageError(f"{path} has no heading row. It needs columns named trace_id and outcome (or correct)")


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """A quote that never closes takes the rows after it into one cell."""
    separator = re.escape(delimiter)
    return any(re.search(rf"\n(?:.*{separator})?[0-9a-fA-F]{{32}}{separator}", cell) for cell in row)
