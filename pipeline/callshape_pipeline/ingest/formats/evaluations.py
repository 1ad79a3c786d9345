"""Verdicts that came with the telemetry. All that is kept of one is here, so its explanation is not."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from callshape_pipeline.ingest.formats.ids import parse_trace_id
from callshape_schemas.outcome_words import method_named
from callshape_schemas.spans import MAX_TEXT

EVALUATION_EVENT = "gen_ai.evaluation.result"
NAME, LABEL, SCORE = (f"gen_ai.evaluation.{key}" for key in ("name", "score.label", "score.value"))
RESPONSE = "gen_ai.response.id"
_LABEL = re.compile(r"[\w-]{1,32}( [\w-]{1,32})?")  # anything longer is prose


class Evaluation(NamedTuple):
    """It is of a response; failing that, of a trace; failing that, of a span."""

    trace_id: str | None
    span_id: str | None
    response_id: str | None
    name: str
    label: str | None
    score: float | None
    method: str
    time_ns: int


def evaluation(
    attributes: Mapping[str, Any], trace_id: str | None, span_id: str | None, time_ns: int, method: object = None
) -> list[Evaluation]:
    """The evaluation that these attributes tell of, or none if they lack a name, a verdict or a subject."""
    label = _word(attributes.get(LABEL))
    try:
        score = float({"true": 1, "false": 0}.get(str(given := attributes.get(SCORE)).lower(), given))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        label, score = label or _word(attributes.get(SCORE)), math.nan
    found = Evaluation(
        trace_id=parse_trace_id(trace_id or ""),
        span_id=span_id if span_id and re.fullmatch("(?!0+$)[0-9a-f]{16}", span_id) else None,
        response_id=str(attributes.get(RESPONSE) or "")[:MAX_TEXT] or None,
        name=str(attributes.get(NAME) or "")[:MAX_TEXT],
        label=label if _LABEL.fullmatch(label) else None,
        score=score if math.isfinite(score) else None,
        method=method_named(str(method or "")) or "unstated",
        time_ns=min(max(time_ns, 0), 2**63 - 1),
    )
    has_subject = found.trace_id or found.span_id or found.response_id
    has_verdict = found.label or found.score is not None
    return [found] if found.name and has_subject and has_verdict else []


def _word(value: object) -> str:
    """False and 0 are verdicts too."""
    return "" if value is None else str(value).strip().lower()
