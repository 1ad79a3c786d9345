"""What to keep of a span: the built-in attribute names, and those that config adds."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from callshape.schemas import emitters

if TYPE_CHECKING:
    from callshape.schemas.config import Config

HASHED_FIELDS = ("conversation", "session")
READER_VERSION = 2  # raise it when the code can get more from a file than before: known files are then read again


@dataclass(frozen=True)
class Reading:
    fields: dict[str, list[str]]
    roles: dict[str, str]
    matched: list[str]  # attributes that rules match on, kept as text
    hashed: list[str]  # unit keys, kept as hashes

    def __hash__(self) -> int:
        return self.id

    @cached_property
    def keys(self) -> list[str]:
        """The attributes that a decoder must hand over."""
        named = {split_name(name)[0] for names in self.fields.values() for name in names}
        return sorted({*named, *self.matched, *self.hashed})

    @cached_property
    def id(self) -> int:
        """Stored beside each span and file, so that a different reading reads the file again."""
        rules = [READER_VERSION, emitters.NAMED_ROLES, emitters.NOT_CALLS, emitters.PAUSES]
        return hash_key(json.dumps([self.fields, self.roles, self.matched, self.hashed, rules])) >> 1

    @cached_property
    def extras(self) -> list[str]:
        """Names what this reading keeps beyond the built-in attributes."""
        own = [name for f, names in self.fields.items() for name in names if name not in emitters.FIELDS[f]]
        return sorted({*own, *self.matched, *(f"{key}#" for key in self.hashed)})


def reading_for(config: "Config") -> Reading:
    keys = {workload.unit_key for workload in config.workloads if workload.unit_key}
    return Reading(
        fields={field: config.attributes.get(field, []) + names for field, names in emitters.FIELDS.items()},
        roles=emitters.ROLES | {word.lower(): role for word, role in config.values.role.items()},
        matched=sorted({key for workload in config.workloads for key in workload.attributes}),
        hashed=sorted(key for key in keys if not built_in_key(key)),
    )


def built_in_key(attribute: str) -> str | None:
    """The column that always holds this attribute's hash, if one does."""
    return next((field for field in HASHED_FIELDS if attribute in emitters.FIELDS[field]), None)


def split_name(name: str) -> tuple[str, str]:
    """An attribute, and the place inside it ("#key", "$.path" or "")."""
    attribute, *inside = re.split(r"(?=#|\$\.)", name, maxsplit=1)
    return attribute, "".join(inside)


def hash_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
