"""The settings that callshape gives Prefect."""

import os
from contextlib import AbstractContextManager

from callshape_pipeline.core.variables import with_variables

NO_ANALYTICS = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
# For a single run. Our own messages say what Prefect's would, without the tracebacks. Its UI still gets its logs.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def quiet_prefect() -> AbstractContextManager[None]:
    """Sets the variables that Prefect reads at import and in its temporary server, and restores them afterwards."""
    return with_variables({name: value for name, value in _QUIET.items() if name not in os.environ} | NO_ANALYTICS)
