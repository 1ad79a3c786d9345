"""Shows readers what the store holds. Each step can be repeated, so any later write mends a crash here."""

from typing import Any

import polars as pl

from callshape.pipeline.home import Home, durably, write_durably
from callshape.pipeline.ingest.inbox import delete_segments, list_segments
from callshape.pipeline.publish.catalog import Org, Pointer, Served, read_pointer
from callshape.pipeline.publish.feed import make_feed
from callshape.pipeline.publish.versions import figures_frame
from callshape.pipeline.store.database import Database, query, rows, value
from callshape.pipeline.store.snapshots import retire_snapshots, take_snapshot
from callshape.schemas.table import Table


def release(db: Database, home: Home) -> None:
    """Writes the versions' files and a snapshot, points readers at them, and empties the inbox. Closes `db`."""
    shown = read_pointer(home).orgs
    for org, version in (row.values() for row in rows(db, "publish/versions")):
        # Files that no reader has seen may be of a run that was lost with a damaged store.
        is_shown = org in shown and version <= shown[org].last_version
        if not is_shown or not (home.version(org, version) / "table.json").exists():
            _write_version(home, value(db, "publish/document", org=org, version=version))
    orgs = _orgs(rows(db, "publish/served"))
    in_inbox = pl.DataFrame({"name": [segment.path.name for segment in list_segments(home)]}, {"name": pl.String})
    loaded = query(db, "ingest/keep_segments", in_inbox=in_inbox)["name"]
    db.execute("checkpoint")
    db.close()
    pointer = Pointer(snapshot=take_snapshot(home), orgs=orgs)
    write_durably(home.pointer, pointer.model_dump_json(indent=2).encode())
    retire_snapshots(home, pointer.snapshot)
    delete_segments(home, loaded)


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
