"""Reads a table that a gate is given, from a file or a URL. A CI job has no home to read it from."""

import os
from pathlib import Path

from pydantic import ValidationError

from callshape_pipeline.core.errors import NoEvidenceError, UsageError
from callshape_pipeline.core.text import read_text
from callshape_schemas.http import ROLLBACK_HEADER
from callshape_schemas.table import Table

TOKEN_VARIABLE = "CALLSHAPE_TOKEN"
_TIMEOUT_SECONDS = 30


def read_table(where: str) -> Table:
    name, text = _fetched(where) if where.startswith(("http://", "https://")) else (where, read_text(Path(where)))
    try:
        table = Table.model_validate_json(text)
    except ValidationError:
        raise UsageError(
            f"{name} is not a table. Give /api/v1/table, or save one with: callshape show --json"
        ) from None
    if not all("is_sampled" in row.model_fields_set for row in table.patterns):
        raise UsageError(f"{name} is a table of format 1 or 2. Save it again with: callshape show --json")
    return table


def _fetched(address: str) -> tuple[str, str]:
    """The URL without its secrets, and the newest table there. It follows no redirect, to keep the token safe."""
    import httpx

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError(f"{TOKEN_VARIABLE} is not a token. `callshape token create` makes one")
    try:
        url = httpx.URL(address)
        url = url.copy_with(path="/api/v1/table") if url.path == "/" else url
        name = str(url.copy_with(userinfo=b"", query=None))
        with httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=_TIMEOUT_SECONDS
        ) as client:
            answer = client.get(url)
            if ROLLBACK_HEADER in answer.headers and "version" not in url.params:
                answer = client.get(url.copy_add_param("newest", "true"))
    except httpx.InvalidURL as error:
        raise UsageError(f"the table's URL cannot be read: {error}") from None
    except httpx.HTTPError as error:
        raise NoEvidenceError(
            f"NOT enforced: {name} cannot be reached ({type(error).__name__}). Check the URL"
        ) from None
    if not answer.is_success:
        remedy = (
            f"Set {TOKEN_VARIABLE} to a token that may read" if answer.status_code in (401, 403) else "Check the URL"
        )
        raise NoEvidenceError(f"NOT enforced: {name} answered HTTP {answer.status_code}. {remedy}")
    return name, answer.text
