"""How the bills read beside the traces."""

from collections import defaultdict
from typing import NamedTuple

from callshape_pipeline.money.wording.statement import to_the_cent
from callshape_pipeline.wording.amounts import count, days_in_words, dollars, rough_dollars
from callshape_schemas.money.spend import ReconciledRow, Reconciliation
from callshape_schemas.results import ImportedBill
from callshape_schemas.thresholds import NEGLIGIBLE_SHARE


class ModelGap(NamedTuple):
    """A model's reconciled days together."""

    name: str
    billed_usd: float | None
    traced_usd: float | None  # None if it has calls, and none has a price
    untraced_usd: float | None
    overcounted_usd: float | None
    cause: str  # that of most of its gap


def import_sentence(bill: ImportedBill) -> str:
    if not bill.id:
        return f"{bill.file}: it shows no usage, so nothing was imported."
    if bill.is_repeat:
        is_replaced = bill.standing_usd != bill.usd
        hint = " Later imports replace some or all of it: see `callshape bills list`." * is_replaced
        return f"{bill.file}: it says what import {bill.id} did, so nothing changed.{hint}"
    days = f"{len(bill.days)} days from {bill.days[0]} to {bill.days[-1]}" if bill.days[1:] else None
    parts = [
        bill.layout,
        days or (bill.days[0] if bill.days else "no new day"),
        bill.usd is not None and dollars(bill.usd),
        bill.calls and count(bill.calls, "call"),
        bill.input_tokens and f"{bill.input_tokens:,} input and {bill.output_tokens or 0:,} output tokens",
        bill.repeated_days and f"beside {count(bill.repeated_days, 'day')} that it had just so before",
    ]
    replaced = ""
    if bill.replaced_days:
        net = f", and so adds {dollars(bill.usd - bill.replaced_usd)}" if bill.usd is not None else ""
        what = f"{dollars(bill.replaced_usd)} on " if bill.replaced_usd else ""
        replaced = f" It replaces {what}{count(bill.replaced_days, 'day')} of earlier imports{net}."
    return f"{bill.file} (import {bill.id}): {', '.join(str(part) for part in parts if part)}.{replaced}"


def bill_sentence(found: Reconciliation) -> str:
    days = billed_days(found)
    if found.billed_usd is None:
        return f"The bills of {days}, give tokens, but no dollars. Import a cost export too."
    fees = ", fees included" * any(row.model == "(fees)" and row.untraced_usd for row in found.rows)
    partial, exact = found.partial_days_usd or 0, to_the_cent if abs(found.billed_usd) >= 1 else dollars
    parts = {
        f"is in no trace{fees}": found.untraced_usd,
        "was traced beyond the bill": found.overcounted_usd,
        "was given for free": found.free_usd,
        "was credited": -found.credits_usd,
        f"{'more' if partial > 0 else 'less'} was billed on days that the bill or the traces cover only in part": abs(
            partial
        ),
    }
    # All or none, and to the cent, so that the totals subtract to them.
    has_gap = any((usd or 0) > NEGLIGIBLE_SHARE * found.billed_usd for usd in parts.values())
    gaps = [f"{exact(usd)} {text}" for text, usd in parts.items() if has_gap and usd and exact(usd) != exact(0)]
    totals = f"The bills of {days}, come to {exact(found.billed_usd)}, and their traces to "
    if found.unbilled_days:
        gaps = gaps or ["No gap shows as far as the bills go"]
        gaps[-1] += (
            f". No bill covers {rough_dollars(found.unbilled_usd)} of calls on {count(found.unbilled_days, 'day')}, "
            "so what is untraced beside those is unknown"
        )
    return f"{totals}{exact(found.traced_usd)}. {'; '.join(gaps) or 'They agree'}."


def alias_lines(found: Reconciliation) -> list[str]:
    """The lines for [models] that would join names which may be one model."""
    return sorted({row.alias_line for row in found.rows if row.alias_line})


def gaps_by_model(found: Reconciliation) -> list[ModelGap]:
    """The largest on the bill first."""
    groups: dict[str, list[ReconciledRow]] = defaultdict(list)
    for row in found.rows:
        groups[f"{row.provider} {row.model}"].append(row)
    return sorted((_gap(name, rows) for name, rows in groups.items()), key=lambda gap: -(gap.billed_usd or 0))


def traced_usd(*rows: ReconciledRow) -> float | None:
    usd = sum(row.traced_usd for row in rows)
    return None if not usd and any(row.unpriced_calls for row in rows) else usd


def _gap(name: str, rows: list[ReconciledRow]) -> ModelGap:
    def total(field: str) -> float | None:
        known = [usd for row in rows if (usd := getattr(row, field)) is not None]
        return sum(known) if known else None

    gaps: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        if row.cause:
            gaps[row.cause].append((row.untraced_usd or 0) + (row.overcounted_usd or 0))
    cause = max(gaps, key=lambda cause: (sum(gaps[cause]), len(gaps[cause])), default="")  # by dollars, then by days
    return ModelGap(
        name, total("billed_usd"), traced_usd(*rows), total("untraced_usd"), total("overcounted_usd"), cause
    )


def billed_days(found: Reconciliation) -> str:
    days = sorted({row.day for row in found.rows})
    return f"{count(len(days), 'day')}, {days_in_words(days[0], days[-1])}"
