"""Cost per successful outcome of a pattern or a workload, as it runs or otherwise, from a published table."""

from collections.abc import Sequence
from contextlib import suppress

from callshape_pipeline.calibrate.what_if import Question, WhatIf, mean_output, observed_cost, prices_for, shares_paid
from callshape_pipeline.core.errors import UsageError
from callshape_pipeline.pricing.formula import estimator_cost
from callshape_pipeline.pricing.lookup import rates_at
from callshape_schemas.config import Price
from callshape_schemas.priors import PRIORS, Basis, Shape, weakest
from callshape_schemas.results import Cost, Estimate, NewWorkload
from callshape_schemas.table import Row, Table, WorkloadRow
from callshape_schemas.thresholds import MIN_WORKLOADS_SEEN

_TAIL_SHARE = 0.05  # of many workloads, those that the range for a new one leaves out at each end


def estimate(table: Table, row: Row, asked: WhatIf, prices: Sequence[Price], units: int | None = None) -> Estimate:
    """`units` is the successes in a month."""
    found = _estimate(table, row, asked, prices)
    more: dict[str, object] = {"cost_per_month_usd": None if units is None else found.cost_per_outcome_usd.times(units)}
    if not isinstance(row, WorkloadRow):
        more["new_workload"] = _new_workload(table, row, asked, prices)
    if asked != WhatIf():
        with suppress(UsageError):
            more["current_cost_per_outcome_usd"] = _estimate(table, row, WhatIf(), prices).cost_per_outcome_usd
    return found.model_copy(update=more)


def _new_workload(table: Table, pattern: Row, asked: WhatIf, prices: Sequence[Price]) -> NewWorkload:
    """Whatever their spread, one more lies between the least and the greatest of n with chance (n - 1) / (n + 1)."""
    costs = []
    for row in (row for row in table.workloads if row.pattern == pattern.pattern and row.usage):
        with suppress(UsageError):
            if (cost := _estimate(table, row, asked, prices).cost_per_outcome_usd).basis != "heuristic":
                costs.append(cost)
    if (number := len(costs)) < 2:
        return NewWorkload(low=None, high=None, workloads=number, chance=0, basis="heuristic")
    rank = max(1, int(_TAIL_SHARE * (number + 1)))
    return NewWorkload(
        low=sorted(cost.low or cost.value for cost in costs)[rank - 1],
        high=sorted(cost.high or cost.value for cost in costs)[-rank],
        workloads=number,
        chance=round(1 - 2 * rank / (number + 1), 3),
        basis="calibrated" if number >= MIN_WORKLOADS_SEEN else "heuristic",
    )


def _estimate(table: Table, row: Row, asked: WhatIf, prices: Sequence[Price]) -> Estimate:
    usage, input_tokens, output_tokens = row.usage, asked.input_tokens, asked.output_tokens
    main = [line for line in usage.by_model if line.is_main] if usage else []
    if usage:
        input_tokens = usage.first_input_tokens if input_tokens is None else input_tokens
        output_tokens = mean_output(main) if output_tokens is None else output_tokens
    if input_tokens is None or output_tokens is None:
        raise UsageError(f"no token counts were observed for {row.title}: give --input-tokens and --output-tokens")
    question = Question(
        table.as_of, row, asked, prices, input_tokens, output_tokens, shares_paid(table.workloads) | shares_paid([row])
    )
    rates = usage.rates if usage else None
    if other_prices := prices_for(question, max(main, key=lambda line: line.input_tokens, default=None)):
        rates = rates_at(other_prices, table.as_of, input_tokens)
    if not rates or (not asked.model and any(line.cost_usd is None for line in main)):
        raise UsageError(f"{row.title} runs on no model with a known price: give --model, or add it under [[prices]]")

    def by_formula(shape: Shape, basis: Basis) -> Cost:
        given = {"turns_per_outcome": asked.turns, "cache_hit_rate": asked.cache_rate}
        shape = shape._replace(**{name: value for name, value in given.items() if value is not None})
        return Cost(value=estimator_cost(shape, input_tokens, output_tokens, rates), low=None, high=None, basis=basis)

    on_priors = by_formula(PRIORS[row.pattern], "heuristic")
    inputs: dict[str, Basis] = {"call shape": usage.basis if usage else "heuristic"}
    if usage and usage.basis != "heuristic":
        if asked.cache_rate is None:
            inputs["cache hit rate"] = row.figures["cache_hit_rate"].basis
        if (asked.turns or 0) > 1:
            inputs["context growth"] = row.figures["context_growth_per_turn"].basis
        # The ladder ranks any cost at list prices as calibrated.
        cost, notes = observed_cost(question, usage, weakest("calibrated", *inputs.values()))
    elif row.basis != "heuristic" and any("pooled" in figure.flags for figure in row.figures.values()):
        inputs["call shape"] = row.basis
        cost = by_formula(row.shape, "calibrated")
        notes = ["This is the estimator's formula on figures pooled from other orgs."]
    else:
        cost = on_priors
        notes = [
            f"{usage.n if usage else 0} of {table.floor} units show successes and token counts, so this is "
            "a guess: the estimator's formula on its priors."
        ]
    return Estimate(
        pattern=row.pattern,
        workload=row.name if isinstance(row, WorkloadRow) else None,
        model=asked.model or ", ".join(dict.fromkeys(line.model for line in main)),
        price_entry=rates.entry,
        version=table.version,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost_per_outcome_usd=cost,
        cost_per_month_usd=None,
        rubric_cost_per_outcome_usd=on_priors,
        inputs=inputs | {"price": "benchmark"},
        notes=notes,
    )
