"""Finds a model's prices, offline: in config, else in genai-prices."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import pairwise, product
from typing import Any, NamedTuple

from genai_prices import types

from callshape_pipeline.core.clock import DAY_NS, EPOCH, moment_of, nanoseconds
from callshape_pipeline.core.globs import glob_regex
from callshape_pipeline.pricing.sellers import TABLE, find_listing
from callshape_schemas.config import Price
from callshape_schemas.table import Rates

_FOR_EVER = 2**63 - 1

# How genai-prices notes prices that hold for the Gemini API and not on Vertex AI, for which it has no field.
_GEMINI_API_ONLY = re.compile(r"From (\d{4}-\d\d-\d\d) the Gemini API routes")
_VERTEX = re.compile(r"vertex(?!\.agent)|aiplatform")
_TIER_KEYS = ("service_tier", "processing", "speed")  # under which genai-prices lists a tier
_LONG_CONTEXT = 1_050_000  # tokens; what a model can hold that has a price for more than its listed window
STANDARD_TIER = "standard"


class Extras(NamedTuple):
    """What prices a call beyond its plain tokens. None is unknown."""

    cache_write_1h: float | None = None  # dollars per million tokens, as are the next six
    audio_input: float | None = None
    audio_output: float | None = None
    audio_cache_read: float | None = None
    image_input: float | None = None
    image_output: float | None = None
    reasoning: float | None = None
    web_search: float | None = None  # dollars per thousand
    lacks_tier: bool = False  # these are the standard tier's rates, since the call's own has none
    is_listed: bool = False  # the rates are list prices, without a discount
    context_window: int | None = None
    is_router: bool = False  # the seller's price varies from call to call
    unseen_charge: str | None = None  # one that its calls have, and that no span counts


class _Terms(NamedTuple):
    entry: str
    tier: str
    discount: float
    premium: float  # a factor on the rates of tokens
    unpriced_premium: str | None
    is_router: bool
    frozen_ns: int  # later changes of price do not apply


class PriceRow(NamedTuple):
    """The rates for calls in a span of dates, a part of the day, and a range of input sizes."""

    from_ns: int
    to_ns: int
    from_time_ns: int
    to_time_ns: int
    above_tokens: int
    up_to_tokens: int
    rates: Rates
    extras: Extras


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


def price_rows(endpoint: str, model: str, own: Sequence[Price], tier: str = "", workload: str = "") -> list[PriceRow]:
    """A model's prices: those in `own`, from the config, or else its list prices. Empty if it has none."""
    override = next((price for price in own if _applies(price, model, tier, workload)), None)
    if override and override.input is not None and override.output is not None:
        rates = Rates(
            entry=f"config: {override.model}",
            base_entry=f"config: {override.model}",
            input=override.input,
            cache_read=override.input if override.cache_read is None else override.cache_read,
            cache_write=override.input if override.cache_write is None else override.cache_write,
            output=override.output,
        )
        extras = Extras(**override.model_dump(include=set(Extras._fields)))
        return [PriceRow(0, _FOR_EVER, 0, DAY_NS, -1, _FOR_EVER, rates, extras)]
    seller, listed = find_listing(endpoint, model)
    if not listed:
        return []
    premium: dict[str, Any] = next((p for p in TABLE["premiums"] if _is_due(p, endpoint, listed.id)), {})
    terms = _Terms(
        entry=f"{seller}/{listed.id}",
        tier=tier,
        discount=(override and override.discount) or 0,
        premium=premium.get("factor", 1),
        unpriced_premium=premium.get("name"),
        is_router=seller in TABLE["routers"],
        frozen_ns=_last_vertex_ns(listed) if _VERTEX.search(f"{endpoint} {model}".lower()) else _FOR_EVER,
    )
    return list(_rows(listed, terms))


def _is_due(premium: dict[str, Any], endpoint: str, model: str) -> bool:
    return bool(re.search(premium["endpoint"], endpoint.lower()) and re.search(premium["model"], model))


def _last_vertex_ns(model: types.ModelInfo) -> int:
    note = _GEMINI_API_ONLY.search(model.price_comments or "")
    return _nanoseconds(date.fromisoformat(note[1]), time()) - DAY_NS if note else _FOR_EVER


def _applies(price: Price, model: str, tier: str, workload: str) -> bool:
    return bool(
        re.fullmatch(glob_regex(price.model), model, re.IGNORECASE)
        and (price.tier is None or price.tier.lower() == (tier or STANDARD_TIER))
        and (price.workload is None or (workload and re.fullmatch(glob_regex(price.workload), workload)))
    )


def _rows(model: types.ModelInfo, terms: _Terms) -> Iterator[PriceRow]:
    tier = terms.tier
    context = dict.fromkeys(_TIER_KEYS, tier)
    variants = [variant for variant in model.price_variants or [] if variant.when.items() <= context.items()]
    dates, times = {0, _FOR_EVER}, {0, DAY_NS}
    conditionals = model.prices if isinstance(model.prices, list) else []
    for limit in [*(price.constraint for price in conditionals), *(variant.constraint for variant in variants)]:
        if isinstance(limit, types.StartDateConstraint):
            dates.add(_nanoseconds(limit.start_date, time()))
        elif limit:
            times |= {_nanoseconds(EPOCH.date(), edge) % DAY_NS for edge in (limit.start_time, limit.end_time)}
    for days, hours in product(pairwise(sorted(dates)), pairwise(sorted(times))):
        moment = moment_of(min(days[0], terms.frozen_ns) + hours[0])
        price = model.get_prices(moment, context if tier else None)
        if price.input_mtok is None:
            continue
        has_tier = not tier or any(not v.constraint or v.constraint.active(moment) for v in variants)
        tiered = [rate for rate in vars(price).values() if isinstance(rate, types.TieredPrices)]
        starts = {step.start for rate in tiered for step in rate.tiers}
        window = model.context_window
        if window and max(starts, default=0) >= window - 1:
            window = max(window, _LONG_CONTEXT)
        for sizes in pairwise(sorted({-1, _FOR_EVER, *starts})):
            rates, extras = _rates(price, terms, sizes[0])
            extras = extras._replace(lacks_tier=not has_tier, is_listed=not terms.discount, context_window=window)
            yield PriceRow(*days, *hours, *sizes, rates, extras)


def _rates(price: types.ModelPrice, terms: _Terms, above_tokens: int) -> tuple[Rates, Extras]:
    """The rates for calls with more input than `above_tokens`. Past a tier's start, all of a call takes its rate."""

    def rate(key: str) -> float | None:
        listed = getattr(price, key)
        if isinstance(listed, types.TieredPrices):
            listed = next((tier.price for tier in reversed(listed.tiers) if tier.start <= above_tokens), listed.base)
        factor = (1 - terms.discount) * (terms.premium if key.endswith("_mtok") else 1)
        return None if listed is None else factor * float(listed)

    plain, read, write = rate("input_mtok") or 0, rate("cache_read_mtok"), rate("cache_write_mtok")
    premium = f" plus {terms.premium - 1:.0%} for its region" if terms.premium > 1 else ""
    rates = Rates(
        entry=terms.entry + premium + (f" less {terms.discount:.0%}" if terms.discount else ""),
        base_entry=terms.entry,
        input=plain,
        cache_read=plain if read is None else read,
        cache_write=plain if write is None else write,
        output=rate("output_mtok") or 0,
        per_call=(rate("requests_kcount") or 0) / 1000,
    )
    return rates, Extras(
        cache_write_1h=rate("cache_write_1h_mtok"),
        audio_input=rate("input_audio_mtok"),
        audio_output=rate("output_audio_mtok"),
        audio_cache_read=rate("cache_audio_read_mtok"),
        image_input=rate("input_image_mtok"),
        image_output=rate("output_image_mtok"),
        reasoning=rate("output_reasoning_mtok"),
        web_search=rate("web_searches_kcount"),
        unseen_charge="video output" if rate("output_video_mtok") else terms.unpriced_premium,
        is_router=terms.is_router,
    )


def _nanoseconds(day: date, moment: time) -> int:
    return nanoseconds(datetime.combine(day, moment))
