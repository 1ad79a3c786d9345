"""All that is kept of a span. Nothing outside these columns reaches the inbox, a worker's files or the store."""

import pyarrow as pa

MAX_TEXT = 128  # characters of any kept string
MAX_LINKS = 4  # that are kept of a span. One with more is a batch's, whose links join nothing

SPAN_SCHEMA = pa.schema(
    {
        "trace_id": pa.string(),  # lower-case hex
        "span_id": pa.uint64(),
        "parent_id": pa.uint64(),
        "name": pa.string(),
        "span_kind": pa.uint8(),
        "start_ns": pa.int64(),
        "end_ns": pa.int64(),
        "has_remote_parent": pa.bool_(),
        "errored": pa.bool_(),
        "paused": pa.bool_(),
        "cancelled": pa.bool_(),
        "dropped_attributes": pa.bool_(),
        "has_bad_count": pa.bool_(),
        "is_test": pa.bool_(),
        "links": pa.string(),  # of each span that it links to, the trace id and span id in hex, all run together
        "weight": pa.float64(),
        "scope": pa.string(),
        "scope_version": pa.string(),
        "service": pa.string(),
        "service_version": pa.string(),
        "environment": pa.string(),
        "role": pa.string(),
        "provider": pa.string(),
        "host": pa.string(),  # that a call went to
        "region": pa.string(),  # that a call was pinned to
        "request_model": pa.string(),
        "response_model": pa.string(),
        "response_id": pa.string(),
        "previous_response_id": pa.string(),
        "compacted": pa.bool_(),
        "finish": pa.string(),  # a key of [finishes] in emitters.toml; null for an answer
        "input_tokens": pa.int32(),
        "cache_read_tokens": pa.int32(),
        "cache_write_tokens": pa.int32(),
        "output_tokens": pa.int32(),
        "reasoning_tokens": pa.int32(),
        "total_tokens": pa.int32(),
        "cache_write_1h_tokens": pa.int32(),
        "audio_input_tokens": pa.int32(),
        "audio_output_tokens": pa.int32(),
        "image_output_tokens": pa.int32(),
        "image_input_tokens": pa.int32(),
        "audio_cached_tokens": pa.int32(),  # read from the cache
        "web_searches": pa.int32(),
        "tier": pa.string(),  # null is the standard one
        "unpriced_charge": pa.string(),
        "unread_counts": pa.string(),  # the names of attributes that look like counts which the span lacks
        "billed_usd": pa.float64(),
        "emitter_usd": pa.float64(),
        "agent": pa.string(),
        "tool": pa.string(),
        "route": pa.string(),
        "process": pa.uint64(),  # hashed
        "conversation": pa.uint64(),  # hashed
        "session": pa.uint64(),  # hashed
        "pattern": pa.string(),
        "outcome": pa.string(),
        "retries": pa.int32(),
        "attributes": pa.list_(pa.string()),  # those that config names: "key=value" or "key#hash"
    }
)

# What few spans have. The store packs these into one column.
RARE = [
    *("billed_usd", "emitter_usd", "retries", "previous_response_id", "links", "web_searches"),
    *("cache_write_1h_tokens", "audio_input_tokens", "audio_output_tokens", "image_output_tokens"),
    *("image_input_tokens", "audio_cached_tokens"),
]

# The names and flags, which repeat. The store keeps each distinct set of these once.
DESCRIPTION = [
    field.name
    for field in SPAN_SCHEMA
    if field.type in (pa.string(), pa.bool_(), pa.uint8()) and not field.name.endswith(("_id", "links"))
]
