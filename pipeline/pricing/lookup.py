"""Finds a model's prices, offline: in config, else in genai-prices."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import pairwise, product
from typing import NamedTuple

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from callshape.pipeline.core.clock import DAY_NS, EPOCH, moment_of, nanoseconds
from callshape.pipeline.core.globs import glob_regex
from callshape.schemas.config import Price
from callshape.schemas.table import Rates

_FOR_EVER = 2**63 - 1

# Names from the conventions and from emitters that genai-prices misses or misreads.
_PROVIDERS = {
    "az.ai": "azure",
    "azure": "azure",
    "aws": "aws",
    "amazon": "aws",
    "bedrock": "aws",
    "gcp": "google",
    "gemini": "google",
    "vertex": "google",
    "x_ai": "x-ai",
}
_SELF_HOSTED = re.compile(r"ollama|vllm|llama.?cpp|lm.?studio|sglang|local")
# What may follow a known name and leave it the same model.
_HARMLESS_SUFFIX = r"([-_@:.](\d{2,}|v\d+(:\d+)?|latest|preview|exp|instruct))*"


class PriceRow(NamedTuple):
    """The rates for calls in a span of dates, a part of the day, and a range of input sizes."""

    from_ns: int
    to_ns: int
    from_time_ns: int
    to_time_ns: int
    above_tokens: int
    up_to_tokens: int
    rates: Rates


def rates_at(rows: Sequence[PriceRow], moment: datetime, input_tokens: float) -> Rates:
    """The rates of a model, which has these rows, for a call of this size at this time."""
    time_ns = max(0, nanoseconds(moment))
    matching = (
        row
        for row in rows
        if row.from_ns <= time_ns < row.to_ns
        and row.from_time_ns <= time_ns % DAY_NS < row.to_time_ns
        and row.above_tokens < max(0, input_tokens) <= row.up_to_tokens
    )
    return next(matching, rows[0]).rates


def price_rows(provider: str, model: str, own: Sequence[Price]) -> list[PriceRow]:
    """A model's prices: those in `own`, from the config, or else its list prices. Empty if it has none."""
    override = next((p for p in own if re.fullmatch(glob_regex(p.model), model, re.IGNORECASE)), None)
    if override and override.input is not None and override.output is not None:
        rates = Rates(
            entry=f"config: {override.model}",
            input=override.input,
            cache_read=override.input if override.cache_read is None else override.cache_read,
            cache_write=override.input if override.cache_write is None else override.cache_write,
            output=override.output,
        )
        return [PriceRow(0, _FOR_EVER, 0, DAY_NS, -1, _FOR_EVER, rates)]
    if not (listed := _find(provider.lower(), model.lower())):
        return []
    discount = (override and override.discount) or 0
    entry = f"{listed[0].id}/{listed[1].id}" + (f" less {discount:.0%}" if discount else "")
    return list(_rows(listed[1], entry, 1 - discount))


def _find(provider: str, model: str) -> tuple[types.Provider, types.ModelInfo] | None:
    prefix, _, bare = model.partition("/")
    if _SELF_HOSTED.search(provider) or (bare and _SELF_HOSTED.search(prefix)):
        return None
    last = model.rpartition("/")[2]
    # The provider attribute often names the client library, so the model's own name is tried after it.
    attempts = [(provider, model), (prefix, bare), (provider, last), ("", last), ("openai", last)]
    attempts += [("aws", last)] if re.search(r"(anthropic|amazon|meta)\.", last) else []
    attempts += [("", re.sub(r"-00\d$", "", last))]
    for named, reference in attempts:
        provider_id = next((ours for theirs, ours in _PROVIDERS.items() if named.startswith(theirs)), named)
        try:
            found = get_snapshot().find_provider_model(reference, None, provider_id or None, None)
        except LookupError:
            continue
        if _is_same_model(found[1].match, reference):
            return found
    return None


def _is_same_model(match: types.MatchLogic, name: str) -> bool:
    """Whether `name` is the listed model itself. genai-prices also matches any name that merely contains it."""
    if isinstance(match, types.ClauseOr):
        return any(_is_same_model(clause, name) for clause in match.or_)
    if isinstance(match, types.ClauseStartsWith | types.ClauseContains):
        known = match.starts_with if isinstance(match, types.ClauseStartsWith) else match.contains
        stem = re.sub(r"(-20\d*|[-@])$", "", known.lower())  # some end halfway into a date
        return bool(re.fullmatch(rf"(.*[./])?{re.escape(stem)}{_HARMLESS_SUFFIX}", name))
    return match.is_match(name) or match.is_match(re.sub(r"-(20\d\d)(\d\d)(\d\d)", r"-\1-\2-\3", name))


def _rows(model: types.ModelInfo, entry: str, factor: float) -> Iterator[PriceRow]:
    dates, times = {0, _FOR_EVER}, {0, DAY_NS}
    for conditional in model.prices if isinstance(model.prices, list) else []:
        if isinstance(limit := conditional.constraint, types.StartDateConstraint):
            dates.add(_nanoseconds(limit.start_date, time()))
        elif limit:
            times |= {_nanoseconds(EPOCH.date(), edge) % DAY_NS for edge in (limit.start_time, limit.end_time)}
    for days, hours in product(pairwise(sorted(dates)), pairwise(sorted(times))):
        price = model.get_prices(moment_of(days[0] + hours[0]))
        if price.input_mtok is None:
            continue
        tiered = [rate for rate in vars(price).values() if isinstance(rate, types.TieredPrices)]
        for sizes in pairwise(sorted({-1, _FOR_EVER, *(tier.start for rate in tiered for tier in rate.tiers)})):
            plain = _rate(price, "input_mtok", sizes[0], 0)
            rates = Rates(
                entry=entry,
                input=factor * plain,
                cache_read=factor * _rate(price, "cache_read_mtok", sizes[0], plain),
                cache_write=factor * _rate(price, "cache_write_mtok", sizes[0], plain),
                output=factor * _rate(price, "output_mtok", sizes[0], 0),
                per_call=factor * _rate(price, "requests_kcount", sizes[0], 0) / 1000,
            )
            yield PriceRow(*days, *hours, *sizes, rates)


def _rate(price: types.ModelPrice, key: str, above_tokens: int, default: float) -> float:
    """One rate, for calls with more input than `above_tokens`. Past a tier's start, all of a call takes its rate."""
    rate = getattr(price, key)
    if isinstance(rate, types.TieredPrices):
        return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= above_tokens), rate.base))
    return default if rate is None else float(rate)


def _nanoseconds(day: date, moment: time) -> int:
    return nanoseconds(datetime.combine(day, moment))
