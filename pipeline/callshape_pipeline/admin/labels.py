"""Reads outcome labels, as spreadsheets and eval tools save them, and keeps each import."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from callshape_pipeline.core.csv_tables import plain_heading, read_csv_table
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.core.text import read_text
from callshape_pipeline.ingest.extraction import built_in_key, hash_key
from callshape_pipeline.ingest.formats.document import load_leniently
from callshape_pipeline.ingest.formats.ids import parse_trace_id
from callshape_pipeline.ingest.framing.cursor import Cursor
from callshape_pipeline.ingest.framing.json_documents import json_records
from callshape_pipeline.ingest.framing.records import Record
from callshape_pipeline.store.database import (
    Database,
    execute,
    fetch,
    query,
    read_metadata,
    transaction,
    write_metadata,
)
from callshape_schemas.config import Config
from callshape_schemas.outcome_words import METHODS, OUTCOME_WORDS, method_named
from callshape_schemas.priors import OUTCOMES
from callshape_schemas.results import LabelImport
from callshape_schemas.spans import MAX_TEXT

Headings = Mapping[str, tuple[str, ...]]

_LINES_NAMED = 10
_MANGLED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")
# Headings, without case, spaces or punctuation. Of several, the first listed is used.
_HEADINGS = {
    "trace_id": ("traceid", "contexttraceid", "trace", "id"),
    "outcome": ("outcome", "correct", "iscorrect", "success", "passed", "pass", "verdict", "label", "result", "score"),
    "method": ("method", "judgingmethod", "judgedby", "howjudged", "judge", "annotatorkind"),
    "juror": ("juror", "jurorid", "annotator", "reviewer", "rater", "labeller", "labeler", "judgemodel", "judge"),
}
_KEY_HEADINGS = (
    *("unitkey", "conversationid", "ticketid", "sessionid", "threadid"),
    *("conversation", "ticket", "session", "key"),
)
_LAST_IMPORT = "last label import"  # a key of the metadata, before the org's name. So no id is used twice


class Label(NamedTuple):
    trace_id: str | None
    unit_key: str | None  # in the form of store.keys
    method: str
    juror: str | None
    outcome: str
    line: int


@dataclass
class Labels:
    file: str
    accepted: list[Label] = field(default_factory=list)
    refused: list[tuple[int, str]] = field(default_factory=list)  # line and cause


class _Row(NamedTuple):
    line: int
    cells: dict[str, str] | None  # None if it cannot be split
    key_heading: str = ""


def read_labels(path: Path, config: Config) -> Labels:
    text, keys = read_text(path), sorted({rule.unit_key for rule in config.workloads if rule.unit_key})
    words = {**OUTCOME_WORDS, **{word.lower(): outcome for word, outcome in config.values.outcome.items()}}
    headings = _HEADINGS | {"unit_key": (*map(plain_heading, keys), *_KEY_HEADINGS)}
    labels, votes = Labels(path.name), defaultdict[object, list[Label]](list)
    is_json = text.lstrip().startswith(("{", "["))
    for row in _json_rows(text, headings) if is_json else _csv_rows(text, path, headings):
        if isinstance(found := _labels(row, words, keys), str):
            labels.refused.append((row.line, found))
        for label in [] if isinstance(found, str) else found:
            votes[label.trace_id, label.unit_key, label.method, label.juror].append(label)
    for same in votes.values():
        if cause := _conflict(same):
            labels.refused += [(label.line, cause) for label in same]
        else:
            labels.accepted += same[:1] if same[0].juror else same
    labels.refused = sorted(set(labels.refused))
    return labels


def store_labels(db: Database, org: str, labels: Labels, *, is_sample: bool) -> tuple[int, pl.DataFrame]:
    """Returns the import's id; and for each line, whether its trace is stored and whether it replaces another."""
    given = pl.DataFrame(labels.accepted, dict.fromkeys(Label._fields, str) | {"line": int}, orient="row")
    with transaction(db):
        taken = [int(read_metadata(db, f"{_LAST_IMPORT} {org}") or 0), *(own.id for own in label_imports(db, org))]
        write_metadata(db, f"{_LAST_IMPORT} {org}", str(import_id := max(taken) + 1))
        about = {"file": labels.file, "is_sample": is_sample, "has_keys": given["unit_key"].count() > 0}
        return import_id, query(db, "admin/store_labels", {"given": given}, org=org, import_id=import_id, **about)


def label_imports(db: Database, org: str) -> list[LabelImport]:
    return fetch(db, LabelImport, "admin/list_label_imports", org=org)


def remove_labels(db: Database, org: str, import_id: int) -> None:
    if import_id not in [own.id for own in label_imports(db, org)]:
        raise UsageError(f"org {org} has no import {import_id} of labels: `callshape labels list` shows them")
    execute(db, "admin/remove_labels", org=org, import_id=import_id)


def _conflict(same: list[Label]) -> str | None:
    """Rows that name no juror are each a vote, so only a tie among them is a conflict."""
    passes = [label.outcome == "success" for label in same if label.outcome != "unknown"]
    is_split = len({label.outcome for label in same}) > 1 if same[0].juror else 0 < len(passes) == 2 * sum(passes)
    lines = ", ".join(str(label.line) for label in same[:_LINES_NAMED])
    return f"lines {lines} conflict on one unit; keep one, or name each one's juror" if is_split else None


def _labels(row: _Row, words: Mapping[str, str], keys: list[str]) -> list[Label] | str:
    """A row as a label, or as one for each of the config's keys that it may mean; or else why it is none."""
    if (cells := row.cells) is None:
        return "it cannot be split into the expected fields"
    trace_id, key = parse_trace_id(cells.get("trace_id", "")), cells.get("unit_key")
    outcome, method = words.get(cells.get("outcome", "").lower()), method_named(cells.get("method", ""))
    if not trace_id and not key:
        return "its trace id is not 32 hex digits; keep spreadsheets from reading ids as numbers"
    if not trace_id and not keys:
        return "it names a conversation or ticket, but no rule of the config has a unit_key; add one, or give trace ids"
    if not trace_id and _MANGLED_NUMBER.fullmatch(key or ""):
        return "its key was turned into a number with an exponent; keep spreadsheets from reading ids as numbers"
    if not outcome:
        if not cells.get("outcome") and "outcome" in cells:
            return "it has no outcome yet; fill it in, or delete the row"
        return f"its outcome is none of {', '.join(OUTCOMES)}, correct or incorrect"
    if not method:
        return f"its method is none of {', '.join(METHODS)}"
    label = Label(trace_id, None, method, cells.get("juror", "").lower()[:MAX_TEXT] or None, outcome, row.line)
    if trace_id or not key:
        return [label]
    # Job 42 is not ticket 42, so a heading that names one of the keys means that one alone.
    meant = [
        name for name in keys if plain_heading(name).removesuffix("id").endswith(row.key_heading.removesuffix("id"))
    ]
    return [label._replace(unit_key=f"{built_in_key(name) or name}#{hash_key(key)}") for name in meant or keys]


def _columns(headings: list[str], known: Headings) -> dict[str, int]:
    """The position of each of our fields among the headings. No column serves two."""
    plain, columns = [plain_heading(re.sub(r"\(.*\)", "", heading)) for heading in headings], dict[str, int]()
    for name, spellings in known.items():
        places = [plain.index(own) for own in spellings if own in plain and plain.index(own) not in columns.values()]
        columns |= {name: places[0]} if places else {}
    return columns


def _row(line: int, headings: list[str], values: list[str], columns: dict[str, int]) -> _Row:
    cells = {name: values[index].strip() for name, index in columns.items() if index < len(values)}
    return _Row(line, cells, plain_heading(headings[columns["unit_key"]]) if "unit_key" in columns else "")


def _json_rows(text: str, known: Headings) -> Iterator[_Row]:
    """The objects are one a line, or in an array."""
    for record in json_records(Cursor(iter([text.encode(errors="replace")]))):
        if isinstance(record, Record):
            found = load_leniently(record.data)
            values = ["" if value is None else str(value) for value in found.values()]
            yield _row(record.place.line or 1, list(found), values, _columns(list(found), known))
        else:
            yield _Row(record.place.line or 1, None)


def _csv_rows(text: str, path: Path, known: Headings) -> Iterator[_Row]:
    def are_headings(headings: list[str]) -> bool:
        return "outcome" in (found := _columns(headings, known)) and ("trace_id" in found or "unit_key" in found)

    if not (table := read_csv_table(text, are_headings)):
        raise UsageError(
            f"{path} has no heading row. It needs columns named trace_id (or unit_key) and outcome (or correct)"
        )
    columns = _columns(table.headings, known)
    for line, row in table.rows:
        yield _Row(line, None) if _swallows_rows(row, table.delimiter) else _row(line, table.headings, row, columns)


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether a cell holds further rows, as it does after a quote that never closes."""
    separator = re.escape(delimiter)
    return any(re.search(rf"\n(?:.*{separator})?[0-9a-fA-F]{{32}}{separator}", cell) for cell in row)
