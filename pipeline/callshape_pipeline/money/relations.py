"""Money's derived relations, in the order in which they are built. They read the core's, and never the reverse."""

from callshape_pipeline.transform.relations import Kind, Relation

_IMPORTS = "store.bill_imports"

MACROS = ["money/macros/names", "money/macros/sums", "money/macros/usage_by_hour", "money/macros/caches"]

HOURS = [
    Relation("money/ledger/hourly_usage", Kind.BY_DAY),
    Relation("money/ledger/usage_lines", Kind.VIEW),
    Relation("money/savings/like_calls", Kind.FILLED),
]

BILLS = [
    Relation("money/bills/stated_days", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/respelt_ids", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/named_lines", Kind.VIEW),
    Relation("money/bills/imported_lines", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/standing_lines", Kind.VIEW),
    Relation("money/bills/billed_days", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/billed_items", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/left_out_tiers", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/compared_days", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/billed_names", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/traced_price_mix", Kind.VIEW),
    Relation("money/bills/possible_rates", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/usable_rates", Kind.TABLE, needs=_IMPORTS),
]

LEDGER = [
    Relation("money/ledger/traced_lines", Kind.VIEW),
    Relation("money/bills/traced_items", Kind.VIEW),
    Relation("money/bills/billed_and_traced", Kind.TABLE, needs=_IMPORTS),
    Relation("money/bills/likely_aliases", Kind.TABLE, needs=_IMPORTS),
    Relation("money/ledger/owners", Kind.TABLE),
    Relation("money/ledger/owned_charges", Kind.TABLE, needs=_IMPORTS),
    Relation("money/ledger/owned_gaps", Kind.VIEW),
    Relation("money/ledger/billed_lines", Kind.TABLE, needs=_IMPORTS),
]

STATEMENTS = [
    Relation("money/statements/closed_months", Kind.VIEW),
    Relation("money/statements/month_lines", Kind.VIEW),
    Relation("money/statements/adjustments", Kind.TABLE, needs="store.closings"),
    Relation("money/statements/open_lines", Kind.VIEW),
    Relation("money/statements/statement_lines", Kind.VIEW),
]

PUBLIC_VIEWS = [
    Relation(f"money/views/{name}", Kind.PUBLIC_VIEW)
    for name in ("ledger", "daily_spend", "changes", "bills", "reconciliation", "statements", "closings")
]

ALL = [*HOURS, *BILLS, *LEDGER, *STATEMENTS, *PUBLIC_VIEWS]
