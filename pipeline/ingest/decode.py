"""A batch of records to payload-free span columns, and the problems met on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from callshape.pipeline.ingest.decode_json import decode_json
from callshape.pipeline.ingest.decode_protobuf import decode_protobuf
from callshape.pipeline.ingest.normalise import normalise
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.records import Encoding
from callshape.pipeline.text import count


@dataclass(frozen=True)
class Fault:
    record: int
    cause: str
    rejected_spans: int | None  # None where the whole record was refused


def decode(encoding: Encoding, records: Sequence[bytes], reading: Reading) -> tuple[pl.DataFrame, list[Fault]]:
    """The spans have a `record` column, which says where in `records` each came from."""
    decoded = (decode_json if encoding == "json" else decode_protobuf)(records, reading.keys)
    spans = normalise(decoded, reading)
    faults = [Fault(record, cause, None) for record, cause in decoded.refused.items()]
    if spans["bad_ids"].any():
        for record, number in spans.filter("bad_ids").group_by("record").len().iter_rows():
            cause = f"set aside {count(number, 'span')} with a missing, malformed or all-zero id; mend the exporter"
            faults.append(Fault(record, cause, number))
        spans = spans.filter(~pl.col("bad_ids"))
    if spans["has_bad_count"].any():
        for record, field, number in spans.filter("has_bad_count").group_by("record", "bad_field").len().iter_rows():
            cause = (
                f"{field} is negative, absurd or not a number on {count(number, 'span')}, "
                "and was kept as unknown; mend the emitter"
            )
            faults.append(Fault(record, cause, 0))
    return spans.drop("bad_ids", "bad_field"), sorted(faults, key=lambda fault: (fault.record, fault.cause))
