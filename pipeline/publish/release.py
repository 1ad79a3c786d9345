"""Shows readers what the store holds. Each step can be repeated, so any later write mends a crash here."""

from typing import Any

from callshape.pipeline.home import Home, durably, write_durably
from callshape.pipeline.publish.catalog import Org, Pointer, Served
from callshape.pipeline.publish.feed import make_feed
from callshape.pipeline.publish.versions import figures_frame
from callshape.pipeline.store.database import Database, rows, value
from callshape.pipeline.store.snapshots import retire_snapshots, take_snapshot
from callshape.schemas.table import Table


def release(db: Database, home: Home) -> None:
    """Closes `db`."""
    for org, version in (row.values() for row in rows(db, "publish/versions")):
        if not (home.version(org, version) / "table.json").exists():
            _write_version(home, value(db, "publish/document", org=org, version=version))
    orgs = _orgs(rows(db, "publish/served"))
    db.execute("checkpoint")
    db.close()
    pointer = Pointer(snapshot=take_snapshot(home), orgs=orgs)
    write_durably(home.pointer, pointer.model_dump_json(indent=2).encode())
    retire_snapshots(home, pointer.snapshot)


def _write_version(home: Home, document: str) -> None:
    table = Table.model_validate_json(document)
    folder = home.version(table.org, table.version)
    with durably(folder / "table.parquet") as draft:
        figures_frame(table).write_parquet(draft)
    write_durably(folder / "feed.json", make_feed(table).to_json().encode())
    write_durably(folder / "table.json", document.encode())  # last, since it marks the folder complete


def _orgs(served: list[dict[str, Any]]) -> dict[str, Org]:
    return {
        org: Org(last_version=last, windows={row["window_days"]: Served(**row) for row in served if row["org"] == org})
        for org, last in {row["org"]: row["last_version"] for row in served}.items()
    }
