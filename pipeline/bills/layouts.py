"""The exports that are read, each known by its columns. An API's page is flattened to the same kind of row as a CSV."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from callshape.pipeline.bills.cells import BadCellError, Row
from callshape.pipeline.bills.lines import Charge, Export, Item
from callshape.schemas.emitters import WORDS
from callshape.schemas.spans import MAX_TEXT

# The first that matches a token type or a line item.
_ITEMS: dict[Item, str] = {
    "cache_write": "cache.*(writ|creat)",
    "input": "uncached|no.cache|^input(.tokens)?$",
    "cache_read": "cache",
    "output": "^output(.tokens)?$",
    "all": "^total$",
}
_PLAIN_DAYS = ("day", "date", "usagedate", "dateutc", "dayutc")
_PLAIN_DOLLARS = (
    "usd",
    "dollars",
    "costusd",
    "amountusd",
    "spendusd",
    "totalusd",
    "totalcostusd",
    "cost",
    "spend",
    "totalcost",
)


class Layout(NamedTuple):
    name: str
    provider: str | None  # None where a column names it
    export: Export
    needs: list[tuple[str, ...]]  # plain headings: one of each tuple
    charges: Callable[[Row], Iterator[Charge]]
    end: tuple[str, ...] = ()  # the heading of its buckets' end; without one, a row is of its whole day
    is_rounded: bool = False
    is_per_call: bool = False  # so its first and last day may be cut

    @property
    def start(self) -> tuple[str, ...]:
        return self.needs[0]


def _item(text: str | None) -> Item | None:
    return next((item for item, regex in _ITEMS.items() if re.search(regex, (text or "").lower().strip())), None)


def _tier(*words: str | None) -> str | None:
    said = [word.lower() for word in words if word and word.lower() != "message"]
    return next((word for word in said if not re.search(WORDS["standard_tiers"], word)), "" if said else None)


def _counts(model: str | None, tier: str | None, calls: int | None, tokens: dict[Item, int | None]) -> Iterator[Charge]:
    for item, number in tokens.items():
        if number is not None:
            yield Charge(model, item, number, calls=calls if item == "input" else None, tier=tier)


def _disjoint(
    whole_input: int | None, read: int | None, write: int | None, output: int | None
) -> dict[Item, int | None]:
    cached = (read or 0) + (write or 0)
    if whole_input is not None and cached > whole_input:
        raise BadCellError("its cached tokens are more than its input, which should include them. Check the columns")
    return {"input": whole_input and whole_input - cached, "cache_read": read, "cache_write": write, "output": output}


def _openai_usage(row: Row) -> Iterator[Charge]:
    names = ("inputtokens", "inputcachedtokens", "inputcachewritetokens", "outputtokens")
    tier = "batch" if (row.text("batch") or "").lower() in ("true", "1", "yes") else _tier(row.text("servicetier"))
    return _counts(row.text("model"), tier, row.tokens("nummodelrequests"), _disjoint(*map(row.tokens, names)))


def _openai_cost(row: Row) -> Iterator[Charge]:
    if not row.text("amountvalue", "lineitem", "quantity"):  # an idle day
        return
    usd, line_item = row.amount_due("amountvalue"), row.text("lineitem") or ""
    prefix, _, named = line_item.rpartition("|")
    model, _, kind = (part.strip() for part in named.rpartition(","))
    item = _item(row.text("tokentype") or kind) if model or row.text("model") else None
    is_tokens = (row.text("quantityunit") or "tokens").lower() == "tokens"
    if "embedding" in named and not item:
        model, item = named.strip(), "input"
    if item:
        tier = next((tier for tier in ("batch", "flex", "priority") if tier in prefix.lower()), None)
        yield Charge(row.text("model") or model, item, row.tokens("quantity") if is_tokens else None, usd, tier=tier)
    else:
        yield Charge(line_item[:MAX_TEXT], "fee", usd=usd) if line_item else Charge(row.text("model"), "all", usd=usd)


def _anthropic_usage(row: Row) -> Iterator[Charge]:
    writes = [
        row.tokens(f"cachecreationephemeral{ttl}inputtokens", f"usageinputtokenscachewrite{ttl}")
        for ttl in ("5m", "1h")
    ]
    tokens: dict[Item, int | None] = {
        "input": row.tokens("uncachedinputtokens", "usageinputtokensnocache"),
        "cache_read": row.tokens("cachereadinputtokens", "usageinputtokenscacheread"),
        "cache_write": None if writes == [None, None] else sum(filter(None, writes)),
        "output": row.tokens("outputtokens", "usageoutputtokens"),
    }
    return _counts(row.text("model", "modelversion"), _anthropic_tier(row), None, tokens)


def _anthropic_tier(row: Row) -> str | None:
    return _tier(row.text("servicetier", "usagetype"), row.text("speed"))


def _anthropic_cost(row: Row, column: str = "costusd", per_dollar: int = 1) -> Iterator[Charge]:
    if not row.text(column, "model", "costtype"):  # an idle day
        return
    usd = row.amount_due(column) / per_dollar
    if (kind := row.text("costtype")) and not kind.lower().startswith("token"):
        yield Charge(kind[:MAX_TEXT], "fee", usd=usd)
    else:
        yield Charge(row.text("model"), _item(row.text("tokentype")) or "all", usd=usd, tier=_anthropic_tier(row))


def _anthropic_cost_in_cents(row: Row) -> Iterator[Charge]:
    return _anthropic_cost(row, "amount", per_dollar=100)


def _openrouter(row: Row) -> Iterator[Charge]:
    model, fee = row.text("modelpermaslug"), row.dollars("costwebsearch") or Decimal()
    tokens = _disjoint(row.tokens("tokensprompt"), row.tokens("tokenscached"), None, row.tokens("tokenscompletion"))
    yield from _counts(model, None, None, tokens)
    # With one's own key, the provider bills the tokens itself. They cost the same either way.
    usd = (row.dollars("costtotal") or Decimal()) + (row.dollars("byokusageinference") or Decimal())
    yield Charge(model, "all", usd=usd - fee, calls=1)
    if fee:
        yield Charge("web_search", "fee", usd=fee)


def _plain(row: Row) -> Iterator[Charge]:
    usd = row.amount_due(*_PLAIN_DOLLARS)
    model, counts = (
        row.text("model", "modelname"),
        ("inputtokens", "cachereadtokens", "cachewritetokens", "outputtokens"),
    )
    yield from _counts(model, None, None, _disjoint(*map(row.tokens, counts)))
    yield Charge(model, "all", usd=usd)


_OPENAI_START, _OPENAI_END = ("starttime", "starttimeiso"), ("endtime", "endtimeiso")
_ANTHROPIC_START, _ANTHROPIC_END = ("startingat",), ("endingat",)

# The first whose columns a file has reads it.
LAYOUTS = [
    Layout("OpenAI's costs", "openai", "cost", [_OPENAI_START, ("amountvalue",)], _openai_cost, _OPENAI_END),
    Layout(
        "OpenAI's usage",
        "openai",
        "usage",
        [_OPENAI_START, ("inputtokens",), ("outputtokens",)],
        _openai_usage,
        _OPENAI_END,
    ),
    Layout(
        "OpenAI's embeddings",
        "openai",
        "embedding usage",
        [_OPENAI_START, ("inputtokens",), ("nummodelrequests",)],
        _openai_usage,
        _OPENAI_END,
    ),
    Layout(
        "Anthropic's costs",
        "anthropic",
        "cost",
        [_ANTHROPIC_START, ("amount",)],
        _anthropic_cost_in_cents,
        _ANTHROPIC_END,
    ),
    Layout(
        "Anthropic's usage",
        "anthropic",
        "usage",
        [_ANTHROPIC_START, ("uncachedinputtokens",)],
        _anthropic_usage,
        _ANTHROPIC_END,
    ),
    Layout(
        "Anthropic's costs", "anthropic", "cost", [("usagedateutc",), ("costusd",)], _anthropic_cost, is_rounded=True
    ),
    Layout(
        "Anthropic's usage", "anthropic", "usage", [("usagedateutc",), ("usageinputtokensnocache",)], _anthropic_usage
    ),
    Layout(
        "OpenRouter's activity",
        "openrouter",
        "cost",
        [("createdat",), ("costtotal",), ("modelpermaslug",)],
        _openrouter,
        is_per_call=True,
    ),
    Layout("a plain bill", None, "cost", [_PLAIN_DAYS, ("model", "modelname"), _PLAIN_DOLLARS], _plain),
]
