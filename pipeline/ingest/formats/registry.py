"""Every format that callshape reads. To add one, write a module that defines a `Format`, and list it here."""

import re

from callshape.pipeline.ingest.formats import console, jaeger, otlp_json, otlp_protobuf
from callshape.pipeline.ingest.formats.document import Document, Format
from callshape.pipeline.ingest.framing.records import Encoding, UnreadableError

# The first that detects a record decodes it.
FORMATS = [otlp_protobuf.FORMAT, otlp_json.FORMAT, jaeger.FORMAT, console.FORMAT]

_NAMES = ", ".join(known.name for known in FORMATS if known.encoding == "json")
NOT_TRACES = f"this JSON is in no format that callshape reads ({_NAMES}); export any spans in one of those"

_OTHER_SIGNAL_KEYS = re.compile(r"resource_?(metrics|logs|profiles)|severity_?(number|text)", re.IGNORECASE)


def format_of(document: Document, encoding: Encoding) -> Format | None:
    """None for metrics, logs and empty documents, which are passed over. Raises UnreadableError for all else."""
    for known in FORMATS:
        if known.encoding == encoding and known.detect(document):
            return known
    if not document.json or any(map(_OTHER_SIGNAL_KEYS.fullmatch, document.json)):
        return None
    raise UnreadableError(NOT_TRACES)
