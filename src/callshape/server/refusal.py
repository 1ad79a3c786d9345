"""A request that is turned down, on either protocol."""

from starlette.responses import Response

# OTLP exporters give up if asked to wait past their ten-second deadline.
RETRY_SECONDS = 3

# google.rpc.Code, by HTTP status
_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 413: 8, 415: 3, 503: 14}


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message
        self.rpc_code = _RPC_CODES[status]

    def __str__(self) -> str:
        return self.message


def with_refusal_headers(response: Response) -> Response:
    if response.status_code == 401:
        # One challenge a header: Chromium reads only the first scheme of a header, and rejects a list.
        response.headers.append("WWW-Authenticate", 'Basic realm="callshape"')
        response.headers.append("WWW-Authenticate", "Bearer")
    if response.status_code == 503:
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


def too_large(limit: int) -> Refusal:
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit} bytes"
    return Refusal(413, f"the request is over {size}, packed or unpacked: send smaller batches")


def overloaded() -> Refusal:
    return Refusal(503, "the receiver is overloaded: try again")
