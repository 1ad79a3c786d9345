"""The thresholds that decide what callshape says.

SQL has each as a macro, such as threshold.max_rate_ratio(). Constants of mere mechanics stay beside their code.
"""

# Figures

FLOOR = 30
"""Units that a figure needs to be more than a guess. The estimator has the same, so config may only raise it."""
MIN_COVERAGE = 0.9
"""Share of a row's units that must show a figure, and be free of doubt, for it to be measured."""
MIN_SUPPORT = 5
"""Units in a figure's denominator, for it to have an interval."""
MIN_BILLED_SHARE = 0.9
"""Share of a cost that must be stated by its spans or at billed rates, for it to be measured."""
MIN_LABELLED_SHARE = 0.9
"""Share of a workload's units from which its labels count as covering all of it."""
MAX_GATE_AGE_DAYS = 7
"""Days without anything new from which a table, or its row, is too stale for `check` to enforce."""
MIN_BIAS = 0.05
"""Units with missing data demote a figure if they would move it past its interval, and by this share."""
MAX_INPUT_WITHOUT_CACHE = 0.1
"""Share of a workload's input that may lack cache counts, while its cache rate and cost stand on the rest."""
MAX_INPUT_WITHOUT_PRICE = 0.001
"""Share of a workload's input that may be on unpriced models. One model may cost a hundred times another."""
MIN_OUTLIER_RATIO = 2
"""Between the near end of a workload's interval and the rest of its pattern, for it to be named as unlike them."""
MIN_POOLED_ORGS = 3
"""Orgs that must lend to a pooled figure."""

# The feed

MAX_FEED_ERROR = 0.05
"""Share by which the estimator's formula may miss a row's cost, before the figures that it is sent are altered."""
MAX_FITTED_RETRIES = 5
"""Retries per failure that a fitted row may be sent, before its failure rate is raised instead."""

# Changes

MIN_CHANGE_RATIO = 1.16
"""Between the levels on each side of a change: a fifth, less a margin for noise."""
MIN_FAILURE_GAP = 0.02
"""A failure rate must also move by this much."""
MIN_MODEL_SHARE_GAP = 0.16
"""A model's share of a workload's spend must move by this much."""
MIN_BILLED_RATE_STEP = 0.1
"""Share by which billed rates must move against list prices."""
MIN_SIGNIFICANCE = 4.35
"""Of a step, as a normal quantile. It is high because every night tests each metric at many days."""
MIN_STEP_UNITS = 10
"""Units on each side of a step."""
MIN_DAYS_BEFORE = 3
"""Days before a step."""
MIN_DAYS_AFTER = 2
"""Days after a step."""
MIN_SILENT_DAYS = 2
"""Days without a unit, from which a steady workload has stopped."""
MIN_LOOKBACK_DAYS = 30
"""Days that are searched for changes, however short the window."""
MAX_LOOKBACK_DAYS = 120
"""Days that are searched at most. The work grows with their square."""

# Spend and its forecast

MIN_OWN_SHARE = 0.995
"""Share of a workload's spend that a filter must select, for its changes and savings to be shown."""
MIN_PRICED_SHARE = 0.9
"""Share of calls that must have a price, for a total, a forecast or a budget to be more than a guess."""
DAY_EDGE_MINUTES = 60
"""Traces that reach this near to midnight cover their first or last day."""
MIN_FORECAST_DAYS = 7
"""Whole days of traces that a forecast needs, to have seen each weekday."""
MAX_IDLE_DAYS = 3
"""Days without any trace, after which evidence is old and the forecast is a guess. It is longer than a weekend."""
HISTORY_DAYS = 189
"""Days of the ledger that a forecast reads."""
MAX_DIP_RATIO = 0.7
"""Share of its usual spend under which a day is part of a dip, if most workloads fell so far together."""
MAX_DIP_DAYS = 14
"""Days from which a dip is no holiday, but the new level."""
MIN_BURST_RATIO = 3
"""Between a day and the median of its week, for the excess to be left out of the pace."""
GROWTH_WEEKS = 8
"""Weekly steps whose median is the growth."""
GROWTH_DAMPING = 0.9
"""Share of the growth that each week ahead keeps of the week before."""
MIN_GROWTH = 0.015
"""Growth a week, up or down, from which `changes` tells it."""
MIN_GROWTH_SIGNIFICANCE = 5
"""Its t statistic must be this too."""
RANGE_WEEKS = 26
"""Weekly steps on which the forecast's range rests."""
STEP_FACTOR = 1.3
"""By which past weekly steps are widened for the range. On real series, the next month is rougher than the last few."""
ASSUMED_STEP = 0.1
"""The size of a week's step that is assumed, until the ledger shows its own."""
ASSUMED_STEPS = 2
"""How many weeks' worth that assumption counts."""
MAX_BILL_AGE_DAYS = 62
"""Days after a provider's last bill for which its untraced usage and its fees are taken to go on."""
MAX_GUESSED_SHARE = 0.1
"""Share of a forecast that may rest on under a week of days, before all of it is a guess."""
ASSUMED_DAY_CORRELATION = 0.6
"""Between what one day adds to a figure and what the next does. It is assumed until the days show their own."""
ASSUMED_CORRELATION_DAYS = 15
"""How many days' worth that assumption counts."""
MAX_ROLLOUT_GAP_DAYS = 10
"""Days between like changes of a workload, up to which they are one gradual change."""
MIN_WORKLOADS_SEEN = 9
"""Workloads of a pattern from which the range for a new one is more than a guess: it then holds four in five."""
NEGLIGIBLE_SHARE = 0.005
"""A gap under this share of the amount beside it is not mentioned."""

# Incidents

ALERT_DAYS = 2
"""Days back in which an incident must have gone on, for the webhook to hear of it. Older ones are only listed."""
USUAL_DAYS = 28
"""Days before an incident that say what is usual."""
MIN_RUNAWAY_RATIO = 10
"""Between a unit and its workload's costliest of those days, leaving out the very costliest day."""
MIN_RUNAWAY_USD = 5
"""Dollars that such a unit must have cost."""
MIN_RUNAWAY_TURNS = 100
"""Or turns, where its calls have no price. The ratio is then of turns."""
MAX_RUNAWAYS_A_DAY = 20
"""Of one workload, that are listed. The costliest come first."""
RETELL_RATIO = 4
"""By which a runaway must grow, to be told again."""
MIN_SPIKE_RATIO = 4
"""Between an hour and the median of that hour on like days. Weekdays are alike, and so are Saturday and Sunday."""
MIN_SPIKE_MARGIN = 1.5
"""Between it and the second highest of those days at about that hour, and that hour a month before."""
MIN_SPIKE_USD = 10
"""Dollars by which it must exceed the median."""
MIN_SPIKE_SPREADS = 4.25
"""Spreads by which its root must exceed the median's. Four of five hours lie within one spread of theirs."""
MIN_HABIT_DAYS = 5
"""Days with an incident, of those searched, from which a workload's incidents count toward the forecast's pace."""
MAX_SPIKE_HOURS = 12
"""Hours from which a spike may be a new level, and so counts toward the forecast's pace."""

# Savings

MIN_SAVING_SHARE = 0.01
"""Share of its workload's spend that a saving must be, to be listed."""
MIN_CAP_SAVING_SHARE = 0.05
"""The same for a turn cap, per success and on the runs that it was not chosen on."""
MAX_CAP_LOSS = 0.02
"""Share of the successes that a cap may lose on the runs that it is chosen on."""
MIN_CAP_SUCCESSES = 10
"""Successes from which a cap is proposed. For it to count, it takes as many as a figure does."""
MIN_CAPPED_UNITS = 5
"""Units that it must have stopped, to count. Fewer may have been one bad night."""
MAX_MODEL_INPUT_RATIO = 1.5
"""Between two models' first inputs in a workload. Past it they were given unlike work, and a move does not count."""
BASELINE_DAYS = 7
"""Days before a change, against which its cost or its saving is measured."""
KEPT_CHANGE_DAYS = 400
"""Days for which a change is kept, so that a month can be explained a year later."""
MAX_PREDICTION_DAYS = 90
"""Days for which a prediction waits for its change, and for which a proof stays listed."""

# Prices and bills

MAX_EMITTER_COST_RATIO = 4
"""Between an emitter's cost and the list price. Past it the counts are unknown, as no discount explains more."""
MAX_UNCACHED_COST_RATIO = 1.25
"""Of an emitter's cost to the most that counts without the cache could cost. Past it the input is unknown."""
DISPUTED_COST_GAP = 0.05
"""Share by which an emitter's cost must differ from the list price, to be warned of or to stand in for a short one."""
MIN_RATE_RATIO = 0.25
"""Of a billed rate to its list price. Under it the bill gives no rate, and a run warns."""
MAX_RATE_RATIO = 2
"""The same, above."""
MAX_ROUTER_RATE_RATIO = 20
"""The same, each way, on OpenRouter's bill: its hosts' prices for one model differ severalfold."""
MAX_RATE_USD = 10_000
"""Dollars per million tokens, above which a bill gives no rate for a model that has no list price."""
MIN_NAME_LIKENESS = 0.85
"""Jaro-Winkler similarity from which a name only on a bill and one only in the traces may be one model."""
MIN_TWO_EXPORTS_RATIO = 0.4
"""Of a rate to its list price, where dollars and tokens come from two exports. Below, they cover unlike projects."""
MAX_TWO_EXPORTS_RATIO = 1.5
"""The same, above."""
MIN_ROUNDED_USD = 1
"""Dollars that a model needs on a day, for amounts in whole cents to give a rate."""
MAX_UNLIKE_SHARE = 0.02
"""Share of the traced input behind a billed amount that may be at other list prices, for it to give a rate."""
MAX_TOKEN_GAP = 0.05
"""Share by which traced tokens may exceed the bill's, or an agent's sum its calls', before that contradicts them."""
FETCHED_DAYS = 40
"""Days of a provider's bill that each run fetches again: a month, and the week after it in which its figures settle."""
SETTLING_HOURS = 6
"""Hours after its end until a fetched day counts as whole, where the provider does not say."""
STALE_PRICE_DAYS = 90
"""Age of the price data from which `doctor` warns."""

# Statements

SETTLING_DAYS = 7
"""Days after a month's end in which providers may still correct its bills."""
MAX_UNALLOCATED_SHARE = 0.02
"""Share of a statement that may have no owner, before it prints the config that would give it one."""

# Retention

RETENTION_DAYS = 90
"""Days for which a new home keeps traces, unless its config says otherwise."""
