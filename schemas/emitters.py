"""Loads emitters.toml, the one table of the attribute names that emitters use."""

import tomllib
from pathlib import Path
from typing import Literal

Role = Literal["chat", "embedding", "agent", "chain", "tool", "retrieval", "other"]

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_DOCUMENTS: list[str] = _TABLE["usage_documents"]


def _spelt_out(name: str) -> list[str]:
    return [document + name for document in _DOCUMENTS] if name.startswith("#") else [name]


FIELDS: dict[str, list[str]] = {
    field: [full for name in names for full in _spelt_out(name)] for field, names in _TABLE["fields"].items()
}
ROLES: dict[str, str] = {word: role for role, words in _TABLE["roles"].items() for word in words}
NAMED_ROLES: dict[str, str] = _TABLE["named_roles"]
NOT_CALLS: str = _TABLE["not_calls"]
PAUSES: str = _TABLE["pauses"]
OMIT_ZERO_CACHE: list[str] = _TABLE["omit_zero_cache"]
