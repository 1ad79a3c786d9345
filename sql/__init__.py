"""Every SQL statement that callshape runs, in the folder of its stage."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def script(name: str) -> str:
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def scripts_in(folder: str) -> list[str]:
    return [f"{folder}/{path.stem}" for path in sorted((FOLDER / folder).glob("*.sql"))]
