"""A request that is turned down, on either protocol."""

# OTLP exporters give up if asked to wait past their ten-second deadline.
RETRY_SECONDS = 3

# google.rpc.Code, by HTTP status
_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 413: 8, 415: 3, 503: 14}


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.rpc_code = _RPC_CODES[status]
