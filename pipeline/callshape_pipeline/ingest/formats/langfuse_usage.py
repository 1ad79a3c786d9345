"""Langfuse's `usage_details`, whose keys are disjoint: `input` excludes the cache, and `output` reasoning."""

import re
from collections.abc import Mapping
from typing import Any

from callshape_schemas.emitters import FIELDS, is_harmless

# By attribute, the keys that are parts of it. A key is in the first that matches.
_DETAILS = {
    "gen_ai.usage.cache_write.1h.input_tokens": "cache.*(creat|writ).*1h",
    "gen_ai.usage.cache_write.input_tokens": "cache.*(creat|writ)",
    "gen_ai.usage.cache_read.input_tokens": "cache",
    "gen_ai.usage.reasoning.output_tokens": "reason|thought",
    "gen_ai.usage.audio.input_tokens": "(input|prompt).*audio",
    "gen_ai.usage.audio.output_tokens": "(output|completion).*audio",
    "gen_ai.usage.image.input_tokens": "(input|prompt).*image",
    "gen_ai.usage.image.output_tokens": "(output|completion).*image",
    "gen_ai.usage.server_tool_use.web_search_requests": "web_search",
}
_ONE_HOUR, _WRITES, *_ = _DETAILS
_SIDES = {"input": "input|prompt|cache", "output": "output|completion|reason|thought|candidates"}
_TIERS = ("priority", "flex")
_MAIN_KEYS = re.compile(r"(input|prompt|output|completion)(_tokens)?")


def usage_attributes(usage: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The counts under the conventions' names. None, if the span's `own` attributes have what its emitter reported."""
    if any(name in own for name in FIELDS["input_tokens"]):
        return {}
    counts = {key.lower(): float(number) for key, number in usage.items() if number is not None}
    total = counts.pop("total", counts.pop("total_tokens", None))
    found: dict[str, Any] = {} if total is None else {"gen_ai.usage.total_tokens": total}
    # Where the two main counts make up the total, the others are inside them after all.
    is_inclusive = total == sum(number for key, number in counts.items() if _MAIN_KEYS.fullmatch(key))
    # The LangChain handler names a tier in its keys, and some of its versions leave those counts in the main ones too.
    if tier := next((tier for tier in _TIERS if counts.get(f"input_{tier}") is not None), None):
        found["gen_ai.response.service_tier"] = tier
        is_inclusive |= counts.get("input", 0) >= counts[f"input_{tier}"] > 0
    for key, number in counts.items():
        side = next((side for side, regex in _SIDES.items() if re.search(regex, key)), None)
        detail = next((name for name, regex in _DETAILS.items() if re.search(regex, key)), None)
        names = [f"gen_ai.usage.{side}_tokens"] if side and (_MAIN_KEYS.fullmatch(key) or not is_inclusive) else []
        names += [detail, _WRITES] if detail == _ONE_HOUR else [detail] if detail else []
        names += [] if detail or is_harmless(key) else [f"gen_ai.usage.{key}"]  # so that it is named as unread
        found |= {name: found.get(name, 0) + number for name in names}
    return found
