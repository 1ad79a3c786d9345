"""What one run is asked to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from callshape.pipeline.config import ChosenConfig, choose_config, find_config
from callshape.pipeline.errors import UsageError
from callshape.pipeline.home import DEFAULT_ORG, Home, PathLike, check_org, find_home
from callshape.pipeline.store.applied_config import recover_applied_config
from callshape.schemas.config import MAX_DAYS, Config
from callshape.schemas.names import unknown_name
from callshape.schemas.priors import PATTERNS

NO_PATTERN = "none"


@dataclass(frozen=True)
class Job:
    home: Home
    chosen: ChosenConfig
    org: str | None  # None is every org
    paths: tuple[str, ...]
    pattern: str | None
    as_of: datetime | Literal["latest"] | None
    window_days: int | None
    reads_sources: bool = True  # False for a job that loads only the inbox

    @property
    def config(self) -> Config:
        return self.chosen.config

    @property
    def windows(self) -> list[int]:
        return [self.window_days] if self.window_days else list(dict.fromkeys(self.config.windows))

    @property
    def retention_days(self) -> int | None:
        """None where nothing may expire, because the home's real setting is not known."""
        if self.chosen.origin == "unconfirmed":
            return None
        return max(self.config.retention_days, *self.config.windows, *self.windows)

    def paths_of(self, org: str) -> list[tuple[str, str | None]]:
        """Each with its pattern. Without paths of its own, a job reads the config's sources."""
        if self.paths:
            return [(path, self.pattern) for path in self.paths if org == (self.org or DEFAULT_ORG)]
        return [
            (source.path, source.pattern) for source in self.config.sources if source.org == org and self.reads_sources
        ]


def make_job(
    paths: Sequence[PathLike] = (),
    *,
    pattern: str | None = None,
    org: str | None = DEFAULT_ORG,
    as_of: datetime | str | None = None,
    window_days: int | None = None,
    home: PathLike | None = None,
    config: PathLike | None = None,
) -> Job:
    if pattern not in (None, NO_PATTERN, *PATTERNS):
        raise UsageError(unknown_name("pattern", str(pattern), [*PATTERNS, NO_PATTERN]))
    if pattern and not paths:
        raise UsageError("--pattern stays with the files that it is given for, so name them too")
    if window_days is not None and not 1 <= window_days <= MAX_DAYS:
        raise UsageError(f"a window is 1 to {MAX_DAYS} days, not {window_days}")
    found_home = find_home(home)
    if not find_config(config):
        recover_applied_config(found_home)
    return Job(
        home=found_home,
        chosen=choose_config(found_home, config),
        org=None if org is None else check_org(org),
        paths=tuple(os.fspath(path) for path in paths),
        pattern=pattern,
        as_of=_moment(as_of),
        window_days=window_days,
    )


def _moment(given: datetime | str | None) -> datetime | Literal["latest"] | None:
    if given is None:
        return None
    if given == "latest":
        return "latest"
    try:
        moment = datetime.fromisoformat(given) if isinstance(given, str) else given
        if 1970 <= moment.year < 2200:
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except ValueError:
        pass
    raise UsageError(f"--as-of takes `latest`, or a time from 1970 to 2199 such as 2026-06-30T00:00:00Z, not {given!r}")
