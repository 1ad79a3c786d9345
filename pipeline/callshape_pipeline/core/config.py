"""Finds and reads callshape.toml, or the config that the home remembers."""

import hashlib
import json
import logging
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from callshape_pipeline.core.errors import ConfigError, UsageError
from callshape_pipeline.core.home import Home, PathLike, check_org, is_remote, write_durably
from callshape_pipeline.core.text import read_text
from callshape_schemas.config import BillSource, Budget, Config, Digest, Owner, Plan, Source

log = logging.getLogger("callshape")


def find_config(path: PathLike | None = None) -> Path | None:
    if named := path or os.environ.get("CALLSHAPE_CONFIG"):
        return Path(named).expanduser().absolute()
    default = Path("callshape.toml").absolute()
    return default if default.exists() else None


def load_config(path: Path) -> Config:
    try:
        config = Config.model_validate(tomllib.loads(read_text(path)))
        owned: list[Source | BillSource | Budget | Owner | Plan | Digest] = [
            *config.sources,
            *config.bills,
            *config.budgets,
            *config.owners,
            *config.plans,
            *config.digests,
        ]
        for org in (*(entry.org for entry in owned), *config.pool.contributors, *config.pool.recipients):
            check_org(org)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        faults = (f"{path}: {_place(e['loc'])}{e['msg'].removeprefix('Value error, ')}" for e in error.errors())
        raise ConfigError("\n".join(faults)) from None
    except UsageError as error:
        raise ConfigError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    anchored = {
        key: [_anchored(source, path.parent) for source in getattr(config, key)] for key in ("sources", "bills")
    }
    return config.model_copy(update=anchored)


class ChosenConfig(BaseModel):
    """A config, and where it came from. A home keeps the last one that it was given."""

    config: Config = Config()
    path: Path | None = None  # None for the defaults
    origin: Literal["given", "remembered"] = "given"


def read_stored_config(document: str | bytes) -> ChosenConfig:
    """Reads the config that a home remembers, without the keys that only homes before format 4 could have."""
    stored = json.loads(document)
    config = stored.get("config", {})
    config.get("server", {}).pop("cost_matched", None)
    config.pop("keep_dimensions", None)
    if "month" in config.get("dimensions", {}):
        config["dimensions"]["month_"] = config["dimensions"].pop("month")
    if kinds := config.get("schedule", {}).get("events"):
        config["schedule"]["events"] = [kind for kind in kinds if kind != "expiry"]
    return ChosenConfig.model_validate_json(json.dumps(stored))


def choose_config(home: Home, path: PathLike | None = None) -> ChosenConfig:
    """The config that is named or at hand; else the one that the home last applied; else the defaults."""
    if found := find_config(path):
        return ChosenConfig(config=load_config(found), path=found)
    if applied := applied_config(home):
        if applied.path:
            log.info("No callshape.toml here, so using the config last applied to this home, from %s.", applied.path)
        return applied
    return ChosenConfig()


def applied_config(home: Home) -> ChosenConfig | None:
    try:
        return read_stored_config(home.applied_config.read_bytes()).model_copy(update={"origin": "remembered"})
    except FileNotFoundError:
        return None
    except (ValueError, AttributeError):
        raise ConfigError(
            f"{home.applied_config} is damaged. Run again with --config FILE, which replaces it"
        ) from None


def save_applied_config(home: Home, chosen: ChosenConfig) -> None:
    write_durably(home.applied_config, chosen.model_dump_json(exclude_defaults=True, indent=2).encode())


def webhook_despite_errors(home: Home, path: PathLike | None) -> str | None:
    """The webhook of a config that is not valid: as far as it can be read, else the one last applied."""
    with suppress(UsageError, tomllib.TOMLDecodeError, KeyError, TypeError):
        if found := find_config(path):
            return str(tomllib.loads(read_text(found))["schedule"]["webhook"])
    with suppress(ConfigError):
        if applied := applied_config(home):
            return applied.config.schedule.webhook
    return None


def config_hash(config: Config) -> str:
    """A hash of the settings that can change a table."""
    shaping = {"floor", "environments", "workloads", "prices", "attributes", "values", "pool", "evaluations", "models"}
    of_alerts = {"workloads": {"__all__": {"max_unit_usd", "max_turns", "can_wait"}}}
    # Without the defaults, so that a new key leaves the hash of every config as it was.
    settings = config.model_dump_json(include=shaping, exclude=of_alerts, exclude_defaults=True)
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def _place(location: tuple[int | str, ...]) -> str:
    parts = [f"entry {part + 1}" if isinstance(part, int) else part for part in location if part != "[key]"]
    return f"{', '.join(parts)}: " if parts else ""


def _anchored(source: Source | BillSource, folder: Path) -> Source | BillSource:
    """The source with its path taken from the config's folder."""
    if source.path is None or is_remote(source.path):
        return source
    return source.model_copy(update={"path": str(folder / Path(source.path).expanduser())})
