"""Every SQL statement that callshape runs, in the folder of its stage.

A file whose header has a `Grain` line defines the relation that it is named after, as one SELECT.
pipeline/transform/relations.py lists those in order. The other files are queries and statements that Python runs.
"""

import hashlib
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def script(name: str) -> str:
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def scripts_in(folder: str) -> list[str]:
    return [f"{folder}/{path.stem}" for path in sorted((FOLDER / folder).glob("*.sql"))]


@cache
def sql_hash() -> str:
    """Changes with any script, which tells that a store's derived relations were built by other code."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(FOLDER.glob("*/*.sql")))).hexdigest()[:16]
