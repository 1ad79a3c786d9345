"""OTLP over gRPC."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from callshape.server.metrics import Metrics
from callshape.server.otlp_http import Authorise
from callshape.server.receiver import Receiver
from callshape.server.refusal import RETRY_SECONDS, Refusal

_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def grpc_server(receiver: Receiver, authorise: Authorise, metrics: Metrics) -> grpc.Server:
    # It takes bytes, so that an undecodable request is INVALID_ARGUMENT and not gRPC's own INTERNAL.
    def export(body: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            org = authorise(str(dict(context.invocation_metadata()).get("authorization", "")), "ingest")
            return receiver.export(org, body, "protobuf").result().SerializeToString()
        except Refusal as refusal:
            metrics.refused_requests.labels(refusal.status).inc()
            status = Status(code=refusal.rpc_code, message=str(refusal))
            if refusal.status == 503:
                status.details.add().Pack(RetryInfo(retry_delay=Duration(seconds=RETRY_SECONDS)))
            context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))
            context.abort(_CODES[refusal.rpc_code], str(refusal))

    handler = grpc.method_handlers_generic_handler(_SERVICE, {"Export": grpc.unary_unary_rpc_method_handler(export)})
    options = [("grpc.max_receive_message_length", receiver.max_request_bytes), ("grpc.so_reuseport", 0)]
    return grpc.server(ThreadPoolExecutor(16), [handler], options=options)
