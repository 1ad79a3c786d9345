"""Tells an optional webhook of failures, promotions and demotions."""

import logging
from collections.abc import Iterator

from callshape.pipeline.ingest.records import WHOLE_SOURCE, Problem
from callshape.pipeline.publish.versions import Published
from callshape.schemas.priors import at_least

log = logging.getLogger(__name__)

Event = dict[str, str | int]

_MAX_SOURCE_EVENTS = 10  # a run; a denied bucket can have thousands of files


def basis_changes(published: Published) -> Iterator[Event]:
    table = published.table
    for row in table.patterns:
        before = published.before.row(row.pattern).basis if published.before else "heuristic"
        if row.basis != before:
            yield {
                "event": "promotion" if at_least(row.basis, before) else "demotion",
                "org": table.org,
                "version": table.version,
                "window_days": table.window_days,
                "pattern": row.pattern,
                "from": before,
                "to": row.basis,
                "text": f"callshape: {row.pattern} of org {table.org} went from {before} to {row.basis}",
            }


def failure(text: str, **fields: str) -> Event:
    return {"event": "failure", **fields, "text": f"callshape: {text}"}


def run_failure(cause: object) -> Event:
    return failure(f"the run failed, and the last version is still served: {cause}")


def source_failures(problems: list[Problem]) -> list[Event]:
    """One event for each source or file that could not be read at all."""
    unread = [problem for problem in problems if problem.place == WHOLE_SOURCE]
    events = [failure(f"the run went on without {problem}", source=problem.source) for problem in unread]
    if len(events) > _MAX_SOURCE_EVENTS:
        events[_MAX_SOURCE_EVENTS:] = [failure(f"{len(events) - _MAX_SOURCE_EVENTS} more files could not be read")]
    return events


def notify(url: str | None, events: list[Event]) -> None:
    """A webhook that is down fails no run."""
    if not url or not events:
        return
    import httpx

    for event in events:
        try:
            httpx.post(url, json=event, timeout=10).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            log.warning("the webhook did not take the %s event (%s)", event["event"], type(error).__name__)
