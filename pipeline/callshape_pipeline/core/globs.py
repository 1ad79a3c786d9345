"""The wildcards of the config."""

import re

from callshape_schemas.providers import provider_name


def glob_regex(*globs: str) -> str:
    """A regex for any of the globs, which both Python and DuckDB read.

    Only * and ? are special: brackets are plain, as in the span name `GET /users/[id]`.
    """
    wildcards = {"*": ".*", "?": "."}
    options = (re.sub(r"[*?\\.+^$|()\[\]{}]", lambda m: wildcards.get(m[0], "\\" + m[0]), g) for g in globs)
    return f"(?s:{'|'.join(options)})"


def glob_like(glob: str, *, exact: bool = False) -> str:
    """The same glob as a pattern for SQL's LIKE, with a backslash for its escape. With `exact`, nothing is special."""
    wildcards = {} if exact else {"*": "%", "?": "_"}
    return re.sub(r"[*?%_\\]", lambda m: wildcards.get(m[0], "\\" + m[0]), glob)


def value_regex(key: str, glob: str) -> str:
    """The regex for a condition on a key of the ledger. It ignores case, and takes any spelling of a provider."""
    return "(?i)" + glob_regex(glob, provider_name(glob) if key == "provider" else glob)
