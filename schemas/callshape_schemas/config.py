"""callshape.toml. Every key is optional, and docs/reference/config.md is generated from these descriptions."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import date
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from callshape_schemas.emitters import FIELDS, Role
from callshape_schemas.feed import FeedBasis
from callshape_schemas.names import unknown_name
from callshape_schemas.priors import PATTERNS, Outcome, Pattern
from callshape_schemas.thresholds import FLOOR, RETENTION_DAYS

MAX_DAYS = 36_500
# What spend can be split by without any config.
BUILT_IN_SPLITS = ("workload", "model", "provider", "environment", "day", "month", "service.version")
EVENT_KINDS = ("failure", "promotion", "demotion", "change", "budget", "runaway", "spike", "off_allowlist")
OWNER_KEYS = ("project", "account", "provider", "model")
_REMOVED_KEYS = {
    "cost_matched": "the feed always gives the observed cost. Delete the key",
    "keep_dimensions": "every dimension is kept, but those in expire_dimensions. Delete the key",
}


def _one_of(kind: str, known: Collection[str]) -> Callable[[object], object]:
    def check(name: object) -> object:
        if name not in known:
            raise ValueError(unknown_name(kind, str(name), known))
        return name

    return check


def _known_event(name: str) -> str:
    if name not in (*EVENT_KINDS, "digest"):
        raise ValueError(unknown_name("event", name, EVENT_KINDS))
    return name


def _known_timezone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError(f"unknown time zone {name!r}: use an IANA name, such as 'Europe/Paris'")
    return name


def _flat_keys(table: object) -> object:
    """TOML reads an unquoted `app.feature = ...` as a table in a table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for key, value in table.items():
        inner = _flat_keys(value)
        flat |= {f"{key}.{k}": v for k, v in inner.items()} if isinstance(inner, dict) else {key: value}
    return flat


PatternName = Annotated[Pattern, BeforeValidator(_one_of("pattern", PATTERNS))]
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Days = Annotated[int, Field(ge=1, le=MAX_DAYS)]
Day = Annotated[date, Field(strict=False)]
Url = Annotated[str, Field(pattern=r"^https?://")]
Where = Annotated[dict[str, Text], BeforeValidator(_flat_keys)]
Rate = Annotated[float, Field(ge=0, le=1e6)]
Probability = Annotated[float, Field(ge=1e-9, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, values: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key in _REMOVED_KEYS:
                raise ValueError(f"{key} is gone: {_REMOVED_KEYS[key]}")
            if key not in known:
                raise ValueError(unknown_name("key", key, known))
        return values


class Sampling(Section):
    errors: Probability = Field(default=1, description="Share kept of the traces that hold an errored span.")
    rest: Probability = Field(default=1, description="Share kept of all others.")
    whole_units: bool = Field(
        default=False, description="The sampler keeps or drops all the traces of a `unit_key` unit together."
    )


class Workload(Section):
    name: Text = Field(description="The workload's name. The first rule that matches a trace takes it.")
    service: Text | None = Field(default=None, description="Matches the root's or the calls' service.")
    root: str | None = Field(
        default=None, description="Matches the root's name, or the part of a default name after the service."
    )
    exact: bool = Field(
        default=False, description="`service` and `root` are the two parts of one default name, without wildcards."
    )
    attributes: Annotated[dict[str, str | bool | int], BeforeValidator(_flat_keys)] = Field(
        default={}, description="Each must match on some span or resource of the trace."
    )
    pattern: PatternName | None = Field(default=None, description="Declares the pattern.")
    cache: Literal["none"] | None = Field(
        default=None, description="You use no prompt caching, so a missing cache count is 0."
    )
    calls: Literal["optional"] | None = Field(
        default=None, description="Traces without a model call are normal here, and lost nothing."
    )
    unit_key: Text | None = Field(default=None, description="Traces that share this attribute are one unit.")
    unit_span: Text | None = Field(default=None, description="Each subtree under such a span is one unit.")
    idle_minutes: int = Field(
        default=60, ge=0, le=1_000_000, description="A `unit_key` unit is pending until quiet for this long."
    )
    exclude: bool = Field(default=False, description="Leaves the workload out, as for load tests and evals.")
    billing: Literal["subscription"] | None = Field(
        default=None, description="Seats pay for it, so its calls cost nothing and are on no bill of usage."
    )
    max_unit_usd: float | None = Field(
        default=None,
        gt=0,
        description="A unit past this is a runaway. By default the limit follows the workload's past.",
    )
    max_turns: int | None = Field(default=None, ge=1, le=10**9, description="So is a unit of more turns than this.")
    can_wait: bool = Field(default=False, description="Its answers may take hours, so `savings` counts flex and batch.")
    sampling: Sampling | None = Field(
        default=None, description="How its traces are sampled. A rate in the tracestate outranks these."
    )
    latency_bound_seconds: float | None = Field(default=None, gt=0, description="For workload health.")
    models: Texts | None = Field(
        default=None, description="The models that it should call. The webhook hears of any other."
    )
    tools: Texts | None = Field(default=None, description="The tools that it should call, for health.")

    @model_validator(mode="after")
    def _one_kind_of_unit(self) -> Self:
        if self.unit_key and self.unit_span:
            raise ValueError("set unit_key or unit_span, not both")
        return self


class Price(Section):
    model: Text = Field(description="Matches the model's name. The first price that matches holds.")
    workload: Text | None = Field(default=None, description="Only for the workloads whose names match.")
    tier: Text | None = Field(default=None, description="Only for this service tier, such as `flex` or `standard`.")
    input: Rate | None = Field(default=None, description="Dollars per million input tokens.")
    output: Rate | None = Field(default=None, description="Dollars per million output tokens.")
    cache_read: Rate | None = Field(default=None, description="By default the input rate.")
    cache_write: Rate | None = Field(default=None, description="By default the input rate.")
    cache_write_1h: Rate | None = Field(default=None, description="For cache writes that last an hour.")
    audio_input: Rate | None = Field(default=None, description="By default the input rate.")
    audio_output: Rate | None = Field(default=None, description="For output tokens that are audio.")
    image_output: Rate | None = Field(default=None, description="For output tokens that are an image.")
    reasoning: Rate | None = Field(default=None, description="By default the output rate.")
    web_search: Rate | None = Field(default=None, description="Dollars per thousand searches.")
    discount: float | None = Field(
        default=None, ge=0, le=1, description="Instead of rates: the share taken off the list price."
    )

    @model_validator(mode="after")
    def _rates_or_discount(self) -> Self:
        rates = self.model_dump(exclude={"model", "workload", "tier", "discount"}, exclude_none=True)
        if not {"input", "output"} <= rates.keys() if self.discount is None else rates:
            raise ValueError("give either both input and output rates, or a discount")
        return self


class Evaluation(Section):
    name: Text = Field(description="Matches the evaluation's name. The first entry that matches holds.")
    pass_mark: float | None = Field(
        default=None, description="The score that passes. By default its label decides, else 0.5 on a scale of 0 to 1."
    )
    lower_is_better: bool = Field(
        default=False, description="A score passes at or under the mark. Labels are not used."
    )
    sample: bool = Field(default=False, description="The judged traces are drawn at random, as with `--sample`.")


class Values(Section):
    outcome: dict[str, Outcome] = Field(default={}, description="Your words for outcomes.")
    pattern: dict[str, PatternName] = Field(default={}, description="Your words for patterns.")
    role: dict[str, Role] = Field(default={}, description="Your words for what a span is.")


class Source(Section):
    path: Text = Field(description="A file, folder, glob or fsspec URL; relative to the config file.")
    org: Text = Field(default="default", description="Whose traces these are.")
    pattern: PatternName | None = Field(default=None, description="As `--pattern`.")


class BillSource(Section):
    path: Text | None = Field(default=None, description="A file, folder or glob of bills; relative to the config file.")
    fetch: Literal["openai", "anthropic"] | None = Field(default=None, description="Or a provider to fetch them from.")
    key_env: Text | None = Field(
        default=None, description="The variable with its admin key: OPENAI_ADMIN_KEY or ANTHROPIC_ADMIN_KEY by default."
    )
    url: Url | None = Field(default=None, description="Where to fetch, if not from the provider's own address.")
    account: str = Field(default="", description="As `bills import --account`.")
    org: Text = Field(default="default", description="Whose bills these are.")

    @model_validator(mode="after")
    def _path_or_fetch(self) -> Self:
        if (self.path is None) == (self.fetch is None):
            raise ValueError("give either a path, or a provider to fetch")
        if self.key_env and not re.fullmatch(r"[A-Za-z_]\w{0,63}", self.key_env):
            raise ValueError("key_env is the name of an environment variable, not the key itself")
        return self


class Owner(Section):
    where: dict[Annotated[str, AfterValidator(_one_of("key", OWNER_KEYS))], Text] = Field(
        description="Matches a bill's `project`, `account`, `provider`, or `model` or fee. The first match holds."
    )
    set: Annotated[dict[str, Text], BeforeValidator(_flat_keys)] = Field(
        min_length=1, description="The dimensions that those dollars get."
    )
    org: Text = Field(default="default", description="Whose bills these are.")


class Budget(Section):
    name: Text = Field(description="What alerts call it.")
    monthly_usd: float = Field(gt=0, description="Dollars for each calendar month, in UTC.")
    where: Where = Field(
        default={}, description="Matches `workload`, `model`, `provider`, `environment` or a dimension."
    )
    covers: Literal["traced", "bill"] = Field(
        default="bill", description="With `traced`, it leaves out the untraced usage, fees and credits of your bills."
    )
    warn_at: float | None = Field(
        default=None, gt=0, lt=1, description="The share of it at which to warn, such as 0.8."
    )
    each: Text | None = Field(
        default=None, description="A key, such as a dimension. The limit holds for each of its values."
    )
    webhook: Url | None = Field(default=None, description="Gets this budget's events, in place of the schedule's.")
    org: Text = Field(default="default", description="Whose budget it is.")


class Digest(Section):
    cron: Text = Field(default="0 8 * * 1", description="When to send it, in the schedule's time zone.")
    where: Where = Field(default={}, description="As a budget's. By default, all spend.")
    webhook: Url | None = Field(default=None, description="By default the schedule's.")
    org: Text = Field(default="default", description="Whose spend it is of.")


class Plan(Section):
    name: Text = Field(description="What the forecast calls it.")
    since: Day = Field(alias="from", description="Its first day.")
    until: Day | None = Field(default=None, description="Its last day.")
    usd_per_month: float | None = Field(
        default=None, ge=-1e12, le=1e12, description="What it adds to each calendar month, or takes off."
    )
    factor: float | None = Field(default=None, ge=0, le=1e6, description="Or a factor on the traced spend.")
    workload: Text | None = Field(default=None, description="The workload that it is of. By default, all.")
    org: Text = Field(default="default", description="Whose plan it is.")

    @model_validator(mode="after")
    def _amount_or_factor(self) -> Self:
        if (self.usd_per_month is None) == (self.factor is None):
            raise ValueError("give either usd_per_month or a factor")
        if self.until and self.until < self.since:
            raise ValueError(f"it ends on {self.until}, before it starts. Correct `from` or `until`")
        return self


class Schedule(Section):
    cron: Text = Field(default="0 2 * * *", description="When to recalibrate.")
    timezone: Annotated[str, AfterValidator(_known_timezone)] = Field(default="UTC", description="Of `cron`.")
    inbox_seconds: int = Field(default=300, ge=5, description="How often to load the receiver's inbox.")
    webhook: Url | None = Field(default=None, description="Gets a JSON POST for each event.")
    events: list[Annotated[str, AfterValidator(_known_event)]] | None = Field(
        default=None, description=f"The kinds that it gets, of {', '.join(EVENT_KINDS)}. By default all."
    )


class Server(Section):
    basis: FeedBasis | None = Field(default=None, description="As `feed --basis`.")
    max_request_mb: int = Field(default=64, ge=1, le=256, description="Largest request, packed or not.")
    max_inbox_mb: int = Field(default=2048, ge=1, description="Past this the receiver answers 503.")


class Pool(Section):
    contributors: Texts = Field(default=[], description="Orgs that opted in to lend their shape figures.")
    recipients: Texts = Field(default=[], description="Orgs that borrow them while below the floor.")


class Dask(Section):
    scheduler: Text = Field(description="The scheduler's address, such as `tcp://dask:8786`.")
    staging: Text = Field(description="A folder or fsspec URL that the workers and the writer all reach.")


class Config(Section):
    floor: int = Field(default=FLOOR, ge=FLOOR, description="Units that a figure needs. Never under 30.")
    windows: list[Days] = Field(default=[30], min_length=1, description="The windows to publish, in days.")
    environments: Texts | None = Field(
        default=None, description="The environments that count. By default production, where it is named."
    )
    retention_days: Days | None = Field(
        default=None,
        description="From a span's arrival; never less than the longest window. By default what the home last had, "
        f"and {RETENTION_DAYS} in a new one.",
    )
    memory_mb: int = Field(default=1500, ge=1000, description="What a run aims to stay under.")
    workloads: list[Workload] = Field(default=[], description="Rules that name and describe workloads.")
    prices: list[Price] = Field(default=[], description="Prices that replace or discount list prices.")
    attributes: dict[Annotated[str, AfterValidator(_one_of("field", FIELDS))], Texts] = Field(
        default={}, description="Your attribute names, by callshape's field. They outrank the built-in ones."
    )
    dimensions: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], Text] = Field(
        default={}, description="Attributes by which spend can be split, by the names that you give them."
    )
    expire_dimensions: Texts = Field(
        default=[], description="Dimensions whose values go with their traces. Those of all others are kept."
    )
    budgets: list[Budget] = Field(default=[], description="Monthly limits, which the webhook hears of.")
    digests: list[Digest] = Field(default=[], description="Weekly messages that `callshape schedule` sends.")
    plans: list[Plan] = Field(default=[], description="What you know is coming, for the forecast to add.")
    bills: list[BillSource] = Field(default=[], description="Bills that `run` without paths and the nightly flow read.")
    models: Annotated[dict[Text, Text], BeforeValidator(_flat_keys)] = Field(
        default={}, description="A bill's or a span's name for a model, and the model that it is."
    )
    owners: list[Owner] = Field(default=[], description="Whose the dollars are that only a bill knows.")
    evaluations: list[Evaluation] | None = Field(
        default=None, description="Those that decide an outcome. By default, those named for correctness or success."
    )
    values: Values = Field(default=Values(), description="Your attribute values, in callshape's words.")
    sources: list[Source] = Field(default=[], description="What `run` without paths and the nightly flow read.")
    schedule: Schedule = Field(default=Schedule(), description="For `callshape schedule`.")
    server: Server = Field(default=Server(), description="For `callshape serve`.")
    pool: Pool = Field(default=Pool(), description="Pooling across orgs. Off by default.")
    dask: Dask | None = Field(default=None, description="Decodes and merges on a Dask cluster.")

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = {
            "workloads": [("", w.name) for w in self.workloads],
            "budgets": [(b.org, b.name) for b in self.budgets],
        }
        for kind, own in names.items():
            for (_, name), count in Counter(own).items():
                if count > 1:
                    raise ValueError(f"{count} {kind} are named {name!r}: give each a name of its own")
        if len(fetched := [(b.org, b.fetch, b.account) for b in self.bills if b.fetch]) > len(set(fetched)):
            raise ValueError("bills: two entries fetch from one provider. Give each an account of its own")
        if len({name.lower() for name in self.models}) < len(self.models):
            raise ValueError("models: two names differ only in letter case. Keep one")
        if taken := self.dimensions.keys() & set(BUILT_IN_SPLITS):
            raise ValueError(f"dimensions: {min(taken)!r} is built in. Give yours another name")
        return self

    @model_validator(mode="after")
    def _known_dimensions(self) -> Self:
        if unknown := set(self.expire_dimensions) - self.dimensions.keys():
            raise ValueError(f"expire_dimensions: {unknown_name('dimension', min(unknown), self.dimensions)}")
        if unknown := {key for owner in self.owners for key in owner.set} - self.dimensions.keys():
            raise ValueError(f"owners, set: {min(unknown)!r} is no dimension. Name it under [dimensions] first")
        return self

    @model_validator(mode="after")
    def _known_budget_keys(self) -> Self:
        known = [*(name for name in BUILT_IN_SPLITS if name not in ("day", "month")), *self.dimensions]
        places = {f"budget {b.name!r}, where": set(b.where) for b in self.budgets}
        places |= {f"budget {b.name!r}, each": {b.each} for b in self.budgets if b.each}
        places |= {f"digests, entry {n}, where": set(d.where) for n, d in enumerate(self.digests, start=1)}
        for place, keys in places.items():
            if unknown := keys - set(known):
                raise ValueError(f"{place}: {unknown_name('dimension', min(unknown), known)}")
        return self
