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
_HARMLESS_SUFFIX = r"([-_@:.](\d{2,}|v\d+|latest|preview|exp|instruct)|(-\d)?:\d+(:\d+k)?)*"
# Fine-tunes of one model share its price, whatever their owners call them.
_FINE_TUNE = re.compile(r"^ft:|\.ft-")
_TIER_KEYS = ("service_tier", "processing", "speed")  # under which genai-prices lists a tier
_LONG_CONTEXT = 1_050_000  # tokens; what a model can hold that has a price for more than its listed window
STANDARD_TIER = "standard"


class Extras(NamedTuple):
    """What prices a call beyond its plain tokens. None is unknown."""

    cache_write_1h: float | None = None  # dollars per million tokens, as are the next two
    audio_input: float | None = None
    audio_output: float | None = None
    web_search: float | None = None  # dollars per thousand
    lacks_tier: bool = False  # these are the standard tier's rates, since the call's own has none
    is_listed: bool = False  # the rates are list prices, without a discount
    context_window: int | None = None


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


def price_rows(provider: str, model: str, own: Sequence[Price], tier: str = "", workload: str = "") -> list[PriceRow]:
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
        extras = Extras(override.cache_write_1h, override.audio_input, override.audio_output, override.web_search)
        return [PriceRow(0, _FOR_EVER, 0, DAY_NS, -1, _FOR_EVER, rates, extras)]
    if not (listed := _find(provider.lower(), model.lower())):
        return []
    discount = (override and override.discount) or 0
    return list(_rows(listed[1], f"{listed[0].id}/{listed[1].id}", 1 - discount, tier))


def _applies(price: Price, model: str, tier: str, workload: str) -> bool:
    return bool(
        re.fullmatch(glob_regex(price.model), model, re.IGNORECASE)
        and (price.tier is None or price.tier.lower() == (tier or STANDARD_TIER))
        and (price.workload is None or (workload and re.fullmatch(glob_regex(price.workload), workload)))
    )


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
        is_fine_tune = _FINE_TUNE.search(reference) and _FINE_TUNE.search(found[1].id)
        if is_fine_tune or reference == found[1].id.lower() or _is_same_model(found[1].match, reference):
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


def _rows(model: types.ModelInfo, entry: str, factor: float, tier: str) -> Iterator[PriceRow]:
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
        moment = moment_of(days[0] + hours[0])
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
            rates, extras = _rates(price, entry, factor, sizes[0])
            extras = extras._replace(lacks_tier=not has_tier, is_listed=factor == 1, context_window=window)
            yield PriceRow(*days, *hours, *sizes, rates, extras)


def _rates(price: types.ModelPrice, entry: str, factor: float, above_tokens: int) -> tuple[Rates, Extras]:
    """The rates for calls with more input than `above_tokens`. Past a tier's start, all of a call takes its rate."""

    def rate(key: str) -> float | None:
        listed = getattr(price, key)
        if isinstance(listed, types.TieredPrices):
            listed = next((tier.price for tier in reversed(listed.tiers) if tier.start <= above_tokens), listed.base)
        return None if listed is None else factor * float(listed)

    plain, read, write = rate("input_mtok") or 0, rate("cache_read_mtok"), rate("cache_write_mtok")
    rates = Rates(
        entry=entry + (f" less {1 - factor:.0%}" if factor < 1 else ""),
        base_entry=entry,
        input=plain,
        cache_read=plain if read is None else read,
        cache_write=plain if write is None else write,
        output=rate("output_mtok") or 0,
        per_call=(rate("requests_kcount") or 0) / 1000,
    )
    audio = (rate("input_audio_mtok"), rate("output_audio_mtok"))
    return rates, Extras(rate("cache_write_1h_mtok"), *audio, rate("web_searches_kcount"))


def _nanoseconds(day: date, moment: time) -> int:
    return nanoseconds(datetime.combine(day, moment))
