"""Tells an optional webhook of failures, promotions and demotions."""

import html
import logging
from collections.abc import Iterator

from callshape.pipeline.core.text import printable
from callshape.pipeline.ingest.framing.records import WHOLE_SOURCE, Problem
from callshape.pipeline.publish.versions import Published
from callshape.schemas.events import BasisChange, Event, Failure
from callshape.schemas.priors import at_least

log = logging.getLogger(__name__)

_MAX_SOURCE_EVENTS = 10  # a run; a denied bucket can have thousands of files


def basis_changes(published: Published) -> Iterator[Event]:
    table = published.table
    for row in table.patterns:
        before = published.before.row(row.pattern).basis if published.before else "heuristic"
        if row.basis != before:
            yield BasisChange(
                event="promotion" if at_least(row.basis, before) else "demotion",
                text=f"callshape: {row.pattern} of org {table.org} went from {before} to {row.basis}",
                org=table.org,
                version=table.version,
                window_days=table.window_days,
                pattern=row.pattern,
                before=before,
                after=row.basis,
            )


def failure(text: str, source: str | None = None) -> Event:
    return Failure(text=f"callshape: {text}", source=source)


def run_failure(cause: object) -> Event:
    return failure(f"the run failed, and the last version is still served: {cause}")


def source_failures(problems: list[Problem]) -> list[Event]:
    """One event for each source or file that could not be read at all."""
    unread = [problem for problem in problems if problem.place == WHOLE_SOURCE]
    events = [failure(f"the run went on without {problem}", source=problem.source) for problem in unread]
    if len(events) > _MAX_SOURCE_EVENTS:
        events[_MAX_SOURCE_EVENTS:] = [failure(f"{len(events) - _MAX_SOURCE_EVENTS} more files could not be read")]
    return events


def for_chat(text: str) -> str:
    """Escapes what Slack would read as a link or a mention, since names come from spans."""
    return html.escape(printable(text), quote=False)


def notify(url: str | None, events: list[Event]) -> None:
    for event in events if url else []:
        post(url or "", event)


def post(url: str, event: Event) -> bool:
    """Returns whether the webhook took the event. One that is down gets a warning, and does not fail the run."""
    import httpx

    try:
        body = event.model_dump(mode="json", by_alias=True, exclude_none=event.event == "failure")
        httpx.post(url, json=body, timeout=10).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("the webhook did not take the %s event (%s)", event.event, type(error).__name__)
        return False
    return True
