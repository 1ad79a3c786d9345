"""What a file is cut into, and the limits on it."""

from dataclasses import dataclass
from typing import Literal

MAX_RECORD_BYTES = 256 << 20
TOO_LARGE = f"the record is over {MAX_RECORD_BYTES >> 20} MiB; export it in smaller batches"

Encoding = Literal["json", "protobuf"]


@dataclass(frozen=True, slots=True)
class Record:
    """One export request, or one document of another JSON dialect."""

    place: str
    data: bytes
    encoding: Encoding


@dataclass(frozen=True, slots=True)
class Damage:
    """Something that was set aside. The cause never quotes the input."""

    place: str
    cause: str


class UnreadableError(Exception):
    """A record or stream cannot be read. The message never quotes it."""
