"""Brings the ledger up to date with the core's calls, the bills and the config, and opens it for readers."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from callshape_pipeline.core.errors import CallshapeError
from callshape_pipeline.core.globs import value_regex
from callshape_pipeline.core.home import Home
from callshape_pipeline.money import relations
from callshape_pipeline.snapshot import read_snapshot
from callshape_pipeline.store.database import Database, execute, query, read_metadata, transaction, write_metadata
from callshape_pipeline.transform.build import Build
from callshape_pipeline.transform.definitions import hash_of
from callshape_schemas.config import OWNER_KEYS, Config

log = logging.getLogger("callshape")

BUILT = "built ledger"  # the key of the metadata that says what it was last built from
FAILURE = "money_failure"  # the key of the metadata that says why the last try failed, if it did
_VIEWS = f"built {relations.PUBLIC_VIEWS[0].script}"


def build_ledger(db: Database, config: Config) -> bool:
    """Does nothing unless its inputs have changed, and returns whether they had. The calls must be up to date."""
    days, imports, closings, expired = query(db, "money/ledger/inputs").row(0)
    inputs, built = hash_of(imports, closings, expired, config.owners), read_metadata(db, BUILT)
    if inputs == built and not days:
        return False
    build = Build(db, is_rebuild=not built)
    with transaction(db):
        for name in relations.MACROS if build.is_rebuild else []:
            execute(db, name)
        if days or build.is_rebuild:
            build.stage(relations.HOURS, days=days)
        if imports or build.is_rebuild:
            build.stage([*relations.BILLS, *relations.LEDGER], {"config_owners": owners_table(config)})
        if closings or build.is_rebuild:
            build.stage(relations.STATEMENTS)
        execute(db, "money/ledger/finish")
        write_metadata(db, BUILT, inputs)
    return True


def has_ledger(db: Database) -> bool:
    return bool(read_metadata(db, _VIEWS))


@contextmanager
def read_ledger(home: Home) -> Iterator[Database]:
    """Yields the snapshot, for a command that needs money's relations."""
    with read_snapshot(home) as db:
        failure = read_metadata(db, FAILURE)
        if not has_ledger(db):
            raise CallshapeError(f"{failure or 'the spend is not worked out yet'}. `callshape run` does that")
        if failure:
            log.warning("These figures may be out of date, since %s.", failure)
        yield db


def owners_table(config: Config) -> pl.DataFrame:
    rows = [
        {key: value_regex(key, glob) for key, glob in owner.where.items()}
        | {
            "org": owner.org,
            "literal": _literal(owner.where),
            "dimensions": json.dumps(owner.set, sort_keys=True, separators=(",", ":"), ensure_ascii=False),
        }
        for owner in config.owners
    ]
    return pl.DataFrame(rows, dict.fromkeys(["org", "literal", *OWNER_KEYS, "dimensions"], pl.String)).with_row_index(
        "entry"
    )


def _literal(where: Mapping[str, str]) -> str:
    plain = (
        key for key in ("project", "account") if (glob := where.get(key)) and glob.isascii() and not {*glob} & {*"*?"}
    )
    return next((f"{key}={where[key].lower()}" for key in plain), "")
