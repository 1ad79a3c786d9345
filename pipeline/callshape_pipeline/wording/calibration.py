"""How the calibration table's figures read."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import TYPE_CHECKING

from callshape_pipeline.wording.amounts import count, dollars, number, percent, rough_dollars
from callshape_schemas.priors import COST_FIGURE, SHAPE_FIGURES, Basis, at_least

if TYPE_CHECKING:
    from callshape_schemas.results import Change, Input, NewWorkload, Trial
    from callshape_schemas.table import Figure, Row, Table

FIGURE_NAMES = {
    "turns_per_outcome": "turns per outcome",
    "context_growth_per_turn": "context growth",
    "failure_rate": "failure rate",
    "retries_per_failure": "retries per failure",
    "cache_hit_rate": "cache hit rate",
    "cost_per_outcome_usd": "cost per outcome",
}
BASIS_NAMES = {"measured": "measured", "calibrated": "calibrated", "heuristic": "a guess"}
CALIBRATED = "Calibrated is short of measured: it rests on enough units, but on list prices or a doubt too."
_OUTCOME_SOURCES = {
    "label": "labels",
    "attribute": "an attribute",
    "status": "span status, which sees crashes but not wrong answers",
}
_ACTUAL_BASES = {"measured": "measured", "calibrated": "calibrated", "heuristic": "too few"}
_FITS = {
    "observed": "the observed figures",
    "whole turns": "whole turns, the growth that carries the input, and only the retries that were paid for",
    "fitted": "fitted figures, since its formula has no part of a turn or of an attempt",
}
_NAMED = 4


def amount(figure: str, value: float | None) -> str:
    return dollars(value) if figure.endswith("_usd") else percent(value) if figure.endswith("_rate") else number(value)


def marked(figure: str, value: float | None, basis: Basis) -> str:
    """The amount, followed by "(guess)" if it is one, so that no colour is needed to tell."""
    return amount(figure, value) + (" (guess)" if basis == "heuristic" and value is not None else "")


def interval(figure: str, low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{amount(figure, low)} to {amount(figure, high)}"


def figure_interval(name: str, figure: "Figure") -> str:
    return "too few" if "low support" in figure.flags else interval(name, figure.low, figure.high)


def error(forecast: float | None, actual: float | None) -> str:
    return f"{forecast / actual - 1:+.0%}" if forecast is not None and actual else "-"


def outcome_sources(sources: dict[str, int]) -> str:
    return "; ".join(f"{units:,} from {_OUTCOME_SOURCES[source]}" for source, units in sources.items()) or "none known"


TRIAL_HEADINGS = ["version", "as of", "row", "on the feed", "error", "on priors", "error", "actual", "from"]


def trial_cells(trial: "Trial") -> list[object]:
    return [
        trial.version,
        f"{trial.as_of:%Y-%m-%d}",
        trial.workload or trial.pattern,
        "not sent" if trial.forecast_basis == "heuristic" else dollars(trial.forecast_usd),
        error(trial.forecast_usd, trial.actual_usd),
        marked(COST_FIGURE, trial.rubric_usd, "heuristic"),
        error(trial.rubric_usd, trial.actual_usd),
        dollars(trial.actual_usd) + ("" if trial.is_complete else " so far"),
        f"{count(trial.actual_n, 'unit')}{coverage(trial.actual_coverage)}, {_ACTUAL_BASES[trial.actual_basis]}",
    ]


def track_record(trials: list["Trial"]) -> str:
    """The median errors, over the trials in which the estimator took the feed."""
    errors = [
        (abs(trial.forecast_usd / trial.actual_usd - 1), abs(trial.rubric_usd / trial.actual_usd - 1))
        for trial in trials
        if trial.forecast_usd is not None and trial.rubric_usd is not None and trial.actual_usd
    ]
    if not errors:
        return ""
    on_feed, on_priors = map(median, zip(*errors, strict=True))
    return (
        f"Median error of {count(len(errors), 'forecast')}: {on_feed:.0%} on the feed, {on_priors:.0%} on the priors."
    )


def sent_amount(row: "Row", figure: str) -> str:
    return amount(figure, getattr(row.sent, figure)) if row.sent and figure in SHAPE_FIGURES else "-"


def sent_in_short(row: "Row") -> str:
    turns, growth, failures, retries, hits = row.sent_shape
    shown = {
        f"{number(turns)} turn{'s' * (turns != 1)}": True,
        f"{number(growth)} more tokens each": turns > 1,
        f"{percent(failures)} failures": True,
        f"{number(retries)} retries": retries > 0,
        f"{percent(hits)} cache hits": True,
    }
    return ", ".join(text for text, says_something in shown.items() if says_something)


def error_on_own_units(row: "Row", is_sent: bool, on_priors: float | None) -> str:
    """For a row whose forecasts have no later days to be tested on yet."""
    errors = [f"{abs(row.sent.error):.0%} on the feed"] if is_sent and row.sent and row.sent.error is not None else []
    if on_priors and (cost := row.figures[COST_FIGURE].value):
        errors.append(f"{abs(on_priors / cost - 1):.0%} on the priors")
    return f"Not yet tested on later days. On these units: {', '.join(errors)}." if errors else "unknown"


def feed_sentence(row: "Row", label: Basis | None) -> str:
    """What the estimator makes of a pattern's row. `label` is that under which it is sent, if it is."""
    if row.basis == "heuristic":
        return "The estimator keeps its priors."
    if not label:
        why = "has to be fitted to give its cost" if row.basis == "measured" else "is not"
        remedy = "`serve --basis calibrated` sends it"
        return f"The estimator keeps its priors: the feed is measured, and this row {why}. {remedy}."
    if not row.sent:
        return f"The estimator is sent these figures, as {label}."
    text = f"The estimator is sent {_FITS[row.sent.fit]}, as {label}."
    if row.sent.error is None or not row.usage:
        return f"{text} How far off its cost then is, is unknown: too few units show a success and its tokens."
    first, output = row.usage.first_input_tokens, row.usage.mean_output
    text += f" For {first:,.0f} tokens in and {output:,.0f} out, its cost is then {_off(row.sent.error)}"
    is_altered = row.sent.fit != "observed" and row.plain_feed_error is not None
    return text + (f"; on the observed figures, {_off(row.plain_feed_error or 0)}." if is_altered else ".")


def _off(error: float) -> str:
    return f"{abs(error):.0%} too {'high' if error > 0 else 'low'}" if abs(error) >= 0.005 else "right"


def inputs_sentence(changed: list["Input"]) -> str:
    names = [name if name == "callshape" else f"the {name}" for name in changed]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"Between the two, {listed} changed, so a move need not be the traffic's."


def coverage(share: float | None) -> str:
    """To follow a number of units that are not all of them."""
    return "" if share is None or share >= 1 else f" ({min(share, 0.99):.0%} of all)"


def spend(row: "Row") -> str:
    """What a row's units cost, and which of them that covers."""
    if not (spent := row.spend):
        return ""
    units = spent.units or row.figures[COST_FIGURE].n
    which = (
        f"The {count(units, 'unit')}"
        if units == row.traces
        else f"The {units:,} of {count(row.traces, 'unit')} behind the cost figure"
    )
    sampled = ", with those that sampling dropped," if row.is_sampled else ""
    return (
        f"{which}{sampled} cost {dollars(spent.total_usd)}, of which failures took {dollars(spent.failures_usd)}. "
        f"One of them typically costs {dollars(spent.p50_usd)}, and 95% cost at most {dollars(spent.p95_usd)}."
    )


def outliers(row: "Row") -> list[str]:
    gaps = defaultdict(list)
    for outlier in row.outliers:
        value, rest = (amount(outlier.figure, number) for number in (outlier.value, outlier.rest))
        gaps[outlier.workload].append(f"{FIGURE_NAMES[outlier.figure]} {value} against {rest}")
    return [
        f"{workload} differs widely from the rest of {row.pattern}: {', '.join(own)}." for workload, own in gaps.items()
    ]


def says_something(row: "Row", figure: str) -> bool:
    """Context cannot grow in work of one call."""
    return figure != "context_growth_per_turn" or (row.figures["turns_per_outcome"].observed or 2) > 1


def reasons(row: "Row") -> list[str]:
    """What keeps each figure from being measured, said once for those that share it."""
    figures, by_reason = [name for name in row.figures if says_something(row, name)], defaultdict(list)
    for name in figures:
        for reason in row.figures[name].reasons:
            by_reason[reason].append(FIGURE_NAMES[name])
    return [
        f"{'Not measured yet' if len(names) == len(figures) else ', '.join(names).capitalize()}: {reason}."
        for reason, names in by_reason.items()
    ]


def remarks(row: "Row") -> list[str]:
    lines = reasons(row)
    if (cost := row.figures[COST_FIGURE]).more_traces and cost.basis != "heuristic":
        lines.append(f"About {count(cost.more_traces, 'more unit')} would narrow the cost to 10% each way.")
    if row.traces:
        lines.append(f"Outcomes: {outcome_sources(row.outcome_sources)}.")
    for title, shares in (("Workloads", row.workloads), ("Models", row.models)):
        if shares:
            named = ", ".join(f"{share.name} {share.share:.0%}" for share in shares[:_NAMED])
            lines.append(f"{title}: {named}{', and more' if len(shares) > _NAMED else ''}.")
    if row.left_out:
        lines.append(f"Left out: {', '.join(f'{cause} {units:,}' for cause, units in row.left_out.items())}.")
    return lines + outliers(row) + row.notes


def cost_change(change: "Change") -> str:
    before, after = change.cost_before_usd, change.cost_after_usd
    causes = sorted(change.causes_usd.items(), key=lambda cause: -abs(cause[1]))
    parts = ", ".join(
        f"{name} {round(usd / (before or 1), 2) + 0.0:+.0%}" for name, usd in causes if round(usd / (before or 1), 2)
    )
    split = parts or "too small to split"
    return f"went from {dollars(before)} to {dollars(after)} a success. That {error(after, before)} is {split}."


def new_workload_sentence(spread: "NewWorkload", units: int | None) -> str:
    seen = count(spread.workloads, "workload")
    if spread.low is None or spread.high is None:
        return f"What a new workload would cost is unknown: {seen} of this pattern cannot show how much they differ."
    monthly = (
        f", or {rough_dollars(spread.low * units)} to {rough_dollars(spread.high * units)} a month" if units else ""
    )
    few = " That is too few to know the spread, so it is a guess." if spread.basis == "heuristic" else ""
    return (
        f"A new workload: {dollars(spread.low)} to {dollars(spread.high)} a success{monthly}. That is the range of "
        f"{seen}, and a new one of their kind lies in it {spread.chance:.0%} of the time.{few}"
    )


def basis_news(before: "Table", table: "Table") -> Iterator[tuple[bool, str]]:
    """The promotions and demotions since an earlier version, each with whether it is good news."""
    for old, row in zip(before.patterns, table.patterns, strict=True):
        for subject, was, now in (
            (row.title, old.basis, row.basis),
            (f"The cost of {row.title}", old.figures[COST_FIGURE].basis, row.figures[COST_FIGURE].basis),
        ):
            if was != now:
                yield at_least(now, was), f"{subject} went from {BASIS_NAMES[was]} to {BASIS_NAMES[now]}"
