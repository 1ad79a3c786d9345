"""OTLP over HTTP."""

import asyncio
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from starlette.requests import ClientDisconnect

from callshape.pipeline.ingest.cursor import Cursor
from callshape.pipeline.ingest.records import Encoding
from callshape.pipeline.ingest.unpack import GZIP, ZSTD, unpacked
from callshape.server.metrics import Metrics
from callshape.server.receiver import Receiver
from callshape.server.refusal import RETRY_SECONDS, Refusal

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_ENCODINGS: dict[str, Encoding] = {_JSON: "json", _PROTOBUF: "protobuf"}
_MAGIC = {"gzip": GZIP, "zstd": ZSTD}

Authorise = Callable[[str | None, str], str]  # the Authorization header and a scope, to an org


def otlp_routes(receiver: Receiver, authorise: Authorise, metrics: Metrics) -> APIRouter:
    router = APIRouter()
    limit, unpackers = receiver.max_request_bytes, ThreadPoolExecutor(2)  # few, to bound memory
    content = {kind: {"schema": {"type": "object" if kind == _JSON else "string"}} for kind in _ENCODINGS}

    @router.post("/v1/traces", openapi_extra={"requestBody": {"content": content}})
    async def export_traces(request: Request) -> Response:
        """OTLP/HTTP. Needs the ingest scope."""
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        packing = request.headers.get("content-encoding", "").strip().lower() or "identity"
        try:
            org = authorise(request.headers.get("authorization"), "ingest")
            if kind not in _ENCODINGS:
                raise Refusal(415, f"send {_PROTOBUF} or {_JSON}")
            body = await _read(request, limit)
            if packing != "identity" and body:
                body = await asyncio.get_running_loop().run_in_executor(unpackers, _unpack, body, packing, limit)
            answer = await asyncio.wrap_future(receiver.export(org, body, _ENCODINGS[kind]))
        except Refusal as refusal:
            metrics.refused_requests.labels(refusal.status).inc()
            return _in_kind(Status(code=refusal.rpc_code, message=str(refusal)), kind, refusal.status)
        return _in_kind(answer, kind, 200)

    return router


def refusal_headers(status: int) -> dict[str, str]:
    return {401: {"WWW-Authenticate": 'Basic realm="callshape", Bearer'}, 503: {"Retry-After": str(RETRY_SECONDS)}}.get(
        status, {}
    )


def _in_kind(message: Message, kind: str, status: int) -> Response:
    if kind == _PROTOBUF:
        return Response(message.SerializeToString(), status, refusal_headers(status), _PROTOBUF)
    return Response(MessageToJson(message, indent=None), status, refusal_headers(status), _JSON)


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"the request is over {limit >> 20} MiB, packed or unpacked: send smaller batches")


async def _read(request: Request, limit: int) -> bytes:
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise _too_large(limit)
            chunks.append(chunk)
    except ClientDisconnect:
        raise Refusal(400, "the request was cut short") from None
    return b"".join(chunks)


def _unpack(body: bytes, packing: str, limit: int) -> bytes:
    if packing == "deflate":
        inflater = zlib.decompressobj()
        try:
            data, is_whole = inflater.decompress(body, limit + 1), inflater.eof
        except zlib.error:
            data, is_whole = b"", False
    elif packing in _MAGIC:
        cursor = unpacked(Cursor(iter([body])))
        data = cursor.peek(limit + 1)
        is_whole = body.startswith(_MAGIC[packing]) and not cursor.failure
    else:
        raise Refusal(415, "use gzip, zstd or deflate as the Content-Encoding, or none")
    if len(data) > limit:
        raise _too_large(limit)
    if not is_whole:
        raise Refusal(400, f"the body is not valid {packing}")
    return data
