"""What every decoder hands to `normalise`: spans, and their wanted attributes as text, one a row."""

from dataclasses import dataclass

import polars as pl

SPAN_COLUMNS = pl.Schema(
    {
        "record": pl.UInt32,  # which of the decoder's inputs it came from
        "resource": pl.UInt32,
        "scope": pl.String,
        "scope_version": pl.String,
        "trace_id": pl.String,  # ids are lower-case hex
        "span_id": pl.String,
        "parent_id": pl.String,
        "trace_state": pl.String,
        "name": pl.String,
        "kind": pl.Int32,
        "flags": pl.UInt32,
        "start_ns": pl.UInt64,
        "end_ns": pl.UInt64,
        "status": pl.Int32,
        "dropped": pl.UInt32,
    }
)
# `owner` is a row of the spans or a resource, and `key` an index into the wanted keys.
ATTRIBUTE_COLUMNS = pl.Schema({"owner": pl.UInt32, "key": pl.Int32, "text": pl.String})

EVENT = "event:"
STATUS_MESSAGE = "status.message"


@dataclass(frozen=True)
class Decoded:
    spans: pl.DataFrame
    attributes: pl.DataFrame
    resource_attributes: pl.DataFrame
    refused: dict[int, str]  # by record, the cause
