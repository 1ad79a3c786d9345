"""Turns export requests into one inbox segment. This runs in the receiver's decoding process."""

import zlib

import polars as pl

from callshape.pipeline.ingest.cursor import Cursor
from callshape.pipeline.ingest.decode import Fault, decode
from callshape.pipeline.ingest.dialects import NOT_TRACES
from callshape.pipeline.ingest.reading import Reading
from callshape.pipeline.ingest.segments import encode_segment
from callshape.pipeline.ingest.unpack import GZIP, ZSTD, unpacked
from callshape.server.decoding_process import Decoded, Group, Rejected
from callshape.server.refusal import Refusal, too_large

_MAGIC = {"gzip": GZIP, "zstd": ZSTD}


def decode_requests(group: Group, bodies: list[bytes], reading: Reading, limit: int) -> Decoded:
    refusals: dict[int, Refusal] = {}
    for index, packing in enumerate(group.packings):
        try:
            bodies[index] = _unpack(bodies[index], packing, limit)
            if group.encoding == "json" and bodies[index].lstrip()[:1] not in (b"", b"{"):
                raise Refusal(400, "the body is not a JSON object")
        except Refusal as refusal:
            refusals[index], bodies[index] = refusal.with_traceback(None), b""
    spans, faults = decode(group.encoding, bodies, reading)
    faults = [fault for fault in faults if fault.cause != NOT_TRACES]  # OTLP ignores unknown fields
    refusals |= {fault.record: Refusal(400, fault.cause) for fault in faults if fault.rejected_spans is None}
    if refusals:
        spans = spans.filter(~pl.col("record").is_in(list(refusals)))
    causes = [fault.cause for fault in faults if fault.record not in refusals]
    return Decoded(
        segment=encode_segment(spans.drop("record"), causes, reading) if spans.height or causes else None,
        spans=spans.height,
        answers=[refusals.get(index) or _rejected(faults, index) for index in range(len(bodies))],
    )


def _rejected(faults: list[Fault], record: int) -> Rejected:
    own = [fault for fault in faults if fault.record == record]
    return Rejected(sum(fault.rejected_spans or 0 for fault in own), ". ".join(fault.cause for fault in own))


def _unpack(body: bytes, packing: str, limit: int) -> bytes:
    if packing == "identity" or not body:
        return body
    if packing in _MAGIC:
        cursor = unpacked(Cursor(iter([body])))
        data = cursor.peek(limit + 1)
        is_whole = body.startswith(_MAGIC[packing]) and not cursor.failure
    else:  # HTTP's "deflate" is zlib's format, which is the Collector's name for it
        inflater = zlib.decompressobj()
        try:
            data, is_whole = inflater.decompress(body, limit + 1), inflater.eof
        except zlib.error:
            data, is_whole = b"", False
    if len(data) > limit:
        raise too_large(limit)
    if not is_whole:
        raise Refusal(400, f"the body is not valid {packing}")
    return data
