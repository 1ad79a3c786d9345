"""Loads emitters.toml, the one table of the attribute names that emitters use."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Literal

Role = Literal["chat", "embedding", "agent", "chain", "step", "tool", "retrieval", "other"]

TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_DOCUMENTS: list[str] = TABLE["usage_documents"]


def _spelt_out(name: str) -> list[str]:
    return [document + name for document in _DOCUMENTS] if name.startswith("#") else [name]


FIELDS: dict[str, list[str]] = {
    field: [full for name in names for full in _spelt_out(name)] for field, names in TABLE["fields"].items()
}
ROLES: dict[str, str] = {word: role for role, words in TABLE["roles"].items() for word in words}
NAMED_ROLES: dict[str, str] = TABLE["named_roles"]
HABITS: dict[str, str] = TABLE["habits"]
WORDS: dict[str, str] = TABLE["words"]
UNPRICED_CHARGES: dict[str, list[str]] = TABLE["unpriced_charges"]
COUNT_FIELDS = [field for field in TABLE["unread_counts"] if field in FIELDS]


@lru_cache(maxsize=10_000)
def likely_count_field(attribute: str) -> str | None:
    """The field that a number attribute would fill, if its name looks like a token count's."""
    name, regexes = attribute.lower(), TABLE["unread_counts"]
    if not re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII):
        return None
    if not re.search(regexes["like"], name) or re.search(regexes["unlike"], name):
        return None
    return next((field for field in COUNT_FIELDS if re.search(regexes[field], name)), None)
