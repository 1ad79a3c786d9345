"""Finds and reads callshape.toml."""

import hashlib
import os
import re
import tomllib
from pathlib import Path

from pydantic import ValidationError

from callshape.pipeline.errors import UsageError
from callshape.pipeline.home import check_org
from callshape.pipeline.ingest.sources import is_remote
from callshape.pipeline.text import read_text
from callshape.schemas.config import Config, Source


def find_config(path: str | os.PathLike[str] | None = None) -> Path | None:
    if named := path or os.environ.get("CALLSHAPE_CONFIG"):
        return Path(named).expanduser().absolute()
    default = Path("callshape.toml").absolute()
    return default if default.exists() else None


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        config = Config.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        faults = (f"{path}: {_place(e['loc'])}{e['msg'].removeprefix('Value error, ')}" for e in error.errors())
        raise UsageError("\n".join(faults)) from None
    for org in (*(source.org for source in config.sources), *config.pool.contributors, *config.pool.recipients):
        try:
            check_org(org)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
    return config.model_copy(update={"sources": [_anchored(source, path.parent) for source in config.sources]})


def config_hash(config: Config) -> str:
    """Of the settings that can change a table."""
    shaping = {"floor", "environments", "workloads", "prices", "attributes", "values", "pool"}
    return hashlib.sha256(config.model_dump_json(include=shaping).encode()).hexdigest()[:16]


def glob_regex(*globs: str) -> str:
    """Only * and ? are special, because route names are full of brackets. Python and DuckDB both read it."""
    wildcards = {"*": ".*", "?": "."}
    options = (re.sub(r"[*?\\.+^$|()\[\]{}]", lambda m: wildcards.get(m[0], "\\" + m[0]), g) for g in globs)
    return f"(?s:{'|'.join(options)})"


def _place(location: tuple[int | str, ...]) -> str:
    parts = [f"entry {part + 1}" if isinstance(part, int) else part for part in location if part != "[key]"]
    return f"{', '.join(parts)}: " if parts else ""


def _anchored(source: Source, folder: Path) -> Source:
    if is_remote(source.path):
        return source
    return source.model_copy(update={"path": str(folder / Path(source.path).expanduser())})
