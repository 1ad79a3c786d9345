"""What readers may see. One small file names the snapshot and the versions, and is replaced in one step."""

import json
import logging
from datetime import datetime
from pathlib import Path

import msgspec
from pydantic import Field, ValidationError

from callshape_pipeline.core.errors import CallshapeError, UsageError
from callshape_pipeline.core.home import Home, check_org
from callshape_schemas.table import Contract, Table

log = logging.getLogger("callshape")

FORMAT = 4  # of the home folder; each has a script in callshape_sql/migrations
UPGRADED_TABLE = "upgraded.json"  # beside a table.json of format 1 or 2, since published files never change


class Served(Contract):
    version: int
    is_rollback: bool
    as_of: datetime  # of the last run, which published or confirmed a table
    confirmed_at: datetime
    confirmed_version: int = 0  # that run's, even under a rollback
    position: int | None = None  # among the config's windows
    is_retired: bool = False  # it was in the config, and is not now

    @property
    def newest_version(self) -> int:
        """The last run's. A rollback changes only what the estimator is served."""
        return self.confirmed_version or self.version


class Org(Contract):
    last_version: int
    windows: dict[int, Served]

    @property
    def usual_window(self) -> int:
        """The first configured window that has a table; else the window of the last run."""
        configured = {served.position: days for days, served in self.windows.items() if served.position}
        if configured:
            return configured[min(configured)]
        return max(self.windows, key=lambda days: self.windows[days].confirmed_at)

    def is_rolled_back_to(self, table: Table) -> bool:
        served = self.windows.get(table.window_days)
        return bool(served and served.is_rollback and served.version == table.version)


class RollbackNote(Contract):
    org: str
    days: int
    version: int | None  # None releases the window's rollback
    reason: str | None
    at: datetime


class Pointer(Contract):
    format: int = FORMAT
    snapshot: str = ""
    sql_hash: str = ""  # of the SQL that derived the snapshot's relations
    orgs: dict[str, Org] = Field(default_factory=dict)
    rollbacks: list[RollbackNote] = Field(default_factory=list)  # that the snapshot does not have

    @property
    def next_snapshot(self) -> int:
        """Snapshots are numbered from 1."""
        return int(self.snapshot.partition(".")[0] or 0) + 1


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise CallshapeError(
            f"{path} has format {found}, and this callshape reads up to format {FORMAT}. Upgrade callshape"
        )


def read_pointer(home: Home) -> Pointer:
    try:
        found = json.loads(home.pointer.read_bytes())
        check_format(found["format"], home.pointer)
        return Pointer.model_validate(found)
    except FileNotFoundError:
        return Pointer()
    except (ValueError, KeyError, TypeError):
        raise CallshapeError(f"{home.pointer} is damaged. Remove it, and `callshape ingest` makes it anew") from None


def published_org(home: Home, org: str) -> Org:
    orgs = read_pointer(home).orgs
    if check_org(org) not in orgs:
        others = f" There are tables for --org {', '.join(orgs)}." if orgs else ""
        raise CallshapeError(f"{home.path} has no table for org {org!r}.{others} {home.first_step}")
    return orgs[org]


def served_window(home: Home, org: str, window_days: int | None = None) -> tuple[int, Served]:
    """A window's days, by default the usual one's, and what is served for it."""
    published = published_org(home, org)
    if (days := window_days or published.usual_window) not in published.windows:
        windows = ", ".join(map(str, published.windows))
        raise UsageError(
            f"no {days}-day window is published, only {windows}. `callshape run --window-days {days}` adds it"
        )
    return days, published.windows[days]


def check_is_upgraded(home: Home, sql_hash: str | None = None) -> None:
    """Until a write has upgraded a home that another release wrote, only its tables and feeds can be read."""
    pointer = read_pointer(home)
    if pointer.snapshot and (pointer.format != FORMAT or sql_hash not in (None, pointer.sql_hash)):
        raise CallshapeError(f"another release of callshape wrote {home.path}. `callshape run` upgrades it")


def load_table(
    home: Home, org: str, version: int | None = None, window_days: int | None = None, *, with_workloads: bool = True
) -> Table:
    """By default the version that is served, for the usual window. Logs a warning if a rollback chose it.

    Parsing the workloads' rows takes most of the time, so whoever needs only the patterns leaves them out.
    """
    published = published_org(home, org)
    if version is None:
        days, served = served_window(home, org, window_days)
        version = served.version
        warn_of_rollback(served)
        if served.is_retired:
            log.warning("The %s-day window is not in the config now, so runs do not renew this table.", days)
    if not 1 <= version <= published.last_version:
        raise UsageError(f"there is no version {version}: org {org!r} has 1 to {published.last_version}")
    path = home.version(org, version) / UPGRADED_TABLE
    path = path if path.exists() else path.with_name("table.json")
    try:
        document = path.read_bytes()
        if not with_workloads:
            fields = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
            document = msgspec.json.encode(fields | {"workloads": []})
        return Table.model_validate_json(document)
    except (FileNotFoundError, ValidationError, msgspec.DecodeError):
        raise CallshapeError(f"{path} is missing or damaged. Remove it, and `callshape ingest` restores it") from None


def warn_of_rollback(served: Served) -> None:
    if served.is_rollback:
        log.warning("A rollback serves version %s until `callshape rollback --release`.", served.version)
