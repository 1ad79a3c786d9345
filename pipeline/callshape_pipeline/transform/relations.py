"""The core's derived relations, in the order of building. Each is the SELECT in the sql/ file of its name."""

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    CHUNK_TABLE = auto()  # temporary: it lasts for one pass over the stale traces, or one chunk of them
    CHUNK_VIEW = auto()
    APPENDED = auto()  # a table in `derived`, to which each chunk adds its rows
    ROWS = auto()  # further rows of such a table
    BY_DAY = auto()  # a table in `derived`. Its SELECT gives the rows of the days in $days, which replace the old ones
    BY_TRACE = auto()  # likewise, for the traces in derived.changed_traces
    BY_UNIT = auto()  # likewise, for the units in derived.batch_units. $days are those of their calls
    FILLED = auto()  # a table in `derived` that starts empty, and that Python fills
    TABLE = auto()  # a small table in `derived`, written anew
    VIEW = auto()  # a view in `derived`
    PUBLIC_VIEW = auto()  # a view for users, in `main`


class Relation(NamedTuple):
    script: str
    kind: Kind
    # A script in changed/, for a relation on which other traces depend. It gets the rows that a build `altered`.
    marks: str | None = None
    day_column: str = "day"  # of a BY_DAY table
    if_any: str | None = None  # a script to run after a table of a chunk, if that has rows
    needs: str | None = None  # an input without whose rows it has none, so that it need not be planned

    @property
    def file_name(self) -> str:
        return self.script.rpartition("/")[2]

    @property
    def name(self) -> str:
        """As SQL refers to it."""
        schema = "" if self.kind in (Kind.CHUNK_TABLE, Kind.CHUNK_VIEW, Kind.PUBLIC_VIEW) else "derived."
        return schema + self.file_name


MACROS = [
    "macros/ids_and_times",
    "macros/names",
    "macros/sums",
    "macros/described",
    "macros/rules_and_dimensions",
    "macros/in_periods",
    "macros/combine_reports",
    "macros/pair_side_by_side",
    "macros/pair_across_traces",
    "macros/at_list_prices",
    "macros/at_billed_rates",
    "macros/with_patterns",
]

CONFIG = [
    Relation("config/rules", Kind.TABLE),
    Relation("config/words", Kind.TABLE),
    Relation("config/dimensions", Kind.TABLE),
    Relation("config/model_aliases", Kind.TABLE),
    Relation("config/deciding_evaluations", Kind.TABLE),
    Relation("config/settings", Kind.TABLE),
]

# One pass over the stale traces: those whose spans have changed. It finds the plain ones, which need no chunk.
PLAIN = [
    Relation("plain/stale_descriptions", Kind.CHUNK_TABLE),
    Relation("plain/stale_trace_sums", Kind.CHUNK_TABLE),
    Relation("plain/trace_kinds", Kind.CHUNK_TABLE),
    Relation("plain/kind_rules", Kind.CHUNK_TABLE, needs="derived.rules"),
    Relation("plain/plain_kinds", Kind.CHUNK_TABLE),
    Relation("plain/plain_traces", Kind.CHUNK_VIEW),
]

# Each rule reads the one before it, and gives the same columns. The first reads calls/ranked_reports.
MERGE_RULES = [
    Relation("calls/without_running_totals", Kind.CHUNK_TABLE),
    Relation("calls/merged_by_nesting", Kind.CHUNK_TABLE),
    Relation("calls/merged_by_response_id", Kind.CHUNK_TABLE),
    Relation("calls/merged_with_late_usage", Kind.CHUNK_TABLE),
    Relation("calls/merged_with_repeats", Kind.CHUNK_TABLE),
    Relation("calls/merged_side_by_side", Kind.CHUNK_TABLE),
]

# Built for the other stale traces, a chunk of whole traces at a time.
PER_CHUNK = [
    Relation("staging/chunk_traces", Kind.CHUNK_TABLE),
    Relation("staging/chunk_span_rows", Kind.CHUNK_TABLE),
    Relation("staging/chunk_descriptions", Kind.CHUNK_TABLE),
    Relation("staging/chunk_spans", Kind.CHUNK_VIEW),
    Relation("traces/request_spans", Kind.CHUNK_TABLE, if_any="staging/split_requests"),
    Relation("calls/inherited_models", Kind.CHUNK_TABLE),
    Relation("calls/resent_requests", Kind.CHUNK_TABLE),
    Relation("calls/report_rows", Kind.CHUNK_TABLE),
    Relation("calls/reports", Kind.CHUNK_VIEW),
    Relation("calls/report_nesting", Kind.CHUNK_TABLE),
    Relation("calls/traces_to_merge", Kind.CHUNK_TABLE),
    Relation("calls/ranked_reports", Kind.CHUNK_TABLE),
    *MERGE_RULES,
    Relation("calls/chunk_calls", Kind.CHUNK_VIEW),
    Relation("traces/trace_roots", Kind.CHUNK_TABLE),
    Relation("traces/trace_summaries", Kind.CHUNK_TABLE),
    Relation("calls/call_dimensions", Kind.CHUNK_TABLE, needs="derived.dimensions"),
    Relation("traces/matched_rules", Kind.CHUNK_TABLE, needs="derived.rules"),
    Relation("traces/trace_rules", Kind.CHUNK_VIEW),
    Relation("traces/unit_subtrees", Kind.CHUNK_TABLE),
    Relation("traces/part_spans", Kind.CHUNK_VIEW),
    Relation("traces/unread_spans", Kind.CHUNK_TABLE),
    Relation("traces/call_ancestors", Kind.CHUNK_TABLE),
    Relation("traces/call_places", Kind.CHUNK_TABLE, needs="call_ancestors"),
    Relation("traces/restarts", Kind.CHUNK_TABLE, needs="call_ancestors"),
    Relation("traces/part_calls", Kind.CHUNK_VIEW),
]

APPENDED = [Relation("calls/merged_calls", Kind.APPENDED), Relation("traces/trace_parts", Kind.APPENDED)]
# The plain traces' rows for each of those, in the same order.
PLAIN_ROWS = [Relation("plain/plain_calls", Kind.ROWS), Relation("plain/plain_parts", Kind.ROWS)]

# The rest is built a stage at a time. Between stages, build.py marks what has changed or supplies an input.
HABITS = [
    Relation("calls/habit_evidence", Kind.BY_DAY),
    Relation("calls/habits_by_api", Kind.VIEW),
    Relation("calls/emitter_habits", Kind.TABLE, marks="after_emitter_habits"),
]

TWINS = [
    Relation("calls/twin_calls", Kind.BY_DAY, marks="after_trace_rows", day_column="end_day"),
    Relation("calls/distinct_calls", Kind.VIEW),
    Relation("units/joined_parts", Kind.TABLE, marks="after_trace_rows"),
    Relation("traces/distinct_parts", Kind.VIEW),
    Relation("pricing/models_by_day", Kind.BY_DAY),
]

PLACES = [
    Relation("units/trace_signatures", Kind.BY_DAY),
    Relation("units/calling_roots", Kind.VIEW),
    Relation("units/environments", Kind.VIEW),
    Relation("units/placed_signatures", Kind.TABLE, marks="after_placed_signatures"),
]

LABELS = [
    Relation("labels/judged_evaluations", Kind.VIEW),
    Relation("labels/keyed_traces", Kind.TABLE, needs="store.labels"),
    Relation("labels/all_labels", Kind.TABLE, marks="after_trace_rows"),
    Relation("labels/trace_labels", Kind.VIEW),
]

PARTS = [
    Relation("units/named_parts", Kind.VIEW),
    Relation("units/described_parts", Kind.VIEW),
    Relation("units/assigned_parts", Kind.BY_TRACE),
    Relation("pricing/models_seen", Kind.VIEW),
]

PRICES = [Relation("pricing/prices", Kind.TABLE), Relation("pricing/known_models", Kind.TABLE)]

CALLS = [Relation("calls/call_usage", Kind.VIEW), Relation("pricing/listed_calls", Kind.VIEW)]

RATES = [Relation("pricing/billed_rates", Kind.TABLE, marks="after_billed_rates")]

# USAGE and UNITS are each built a batch of units at a time, after this.
BATCH = [Relation("units/batch_units", Kind.TABLE)]

USAGE = [
    Relation("pricing/priced_calls", Kind.VIEW),
    Relation("units/part_attempts", Kind.BY_UNIT),
    Relation("units/side_calls", Kind.BY_UNIT),
    Relation("units/threaded_calls", Kind.VIEW),
    Relation("units/unit_models", Kind.BY_UNIT),
]

USUAL_INPUTS = [Relation("units/usual_inputs", Kind.TABLE, marks="after_usual_inputs")]

UNITS = [
    Relation("units/unit_work", Kind.VIEW),
    Relation("units/main_threads", Kind.BY_UNIT),
    Relation("units/thread_lines", Kind.VIEW),
    Relation("units/attempts", Kind.VIEW),
    Relation("units/unit_usage", Kind.VIEW),
    Relation("units/units", Kind.BY_UNIT),
    Relation("units/workload_shapes", Kind.VIEW),
]

AFTER_INFERENCE = [
    Relation("units/workloads", Kind.TABLE),
    Relation("units/patterned_units", Kind.VIEW),
    Relation("summaries/unit_measures", Kind.VIEW),
    Relation("summaries/unit_summaries", Kind.FILLED),
    Relation("publish/last_runs", Kind.VIEW),
]

PUBLIC_VIEWS = [
    Relation(f"views/{name}", Kind.PUBLIC_VIEW)
    for name in (
        *("spans", "calls", "traces", "units", "labels", "sources", "problems"),
        *("versions", "rollbacks", "calibration", "workload_calibration", "workload_health"),
    )
]

# Relations that depend on a window, and so are table macros.
WINDOW_MACROS = ["calibration/window_units"]

ALL = [
    *CONFIG,
    *PLAIN,
    *PER_CHUNK,
    *APPENDED,
    *PLAIN_ROWS,
    *HABITS,
    *TWINS,
    *PLACES,
    *LABELS,
    *PARTS,
    *PRICES,
    *CALLS,
    *RATES,
    *BATCH,
    *USAGE,
    *USUAL_INPUTS,
    *UNITS,
    *AFTER_INFERENCE,
    *PUBLIC_VIEWS,
]
