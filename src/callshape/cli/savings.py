"""The `savings` command, and what it prints."""

from typing import TYPE_CHECKING

import click

from callshape.cli.options import json_option, org_options
from callshape.cli.terminal import print_json, say
from callshape_pipeline.core.errors import NoEvidenceError
from callshape_pipeline.core.home import find_home
from callshape_pipeline.wording.amounts import count, rough_dollars

if TYPE_CHECKING:
    from callshape_schemas.money.savings import Savings


@click.command()
@click.option("--all", "shows_all", is_flag=True, help="Print the small rows too.")
@json_option
@org_options
def savings(shows_all: bool, as_json: bool, org: str) -> None:
    """Find what could be saved, and show what was.

    \b
      callshape savings
    """
    from callshape_pipeline.money.spend.stored import read_outlook

    with read_outlook(find_home(), org) as (_, outlook):
        if not (found := outlook.savings):
            raise NoEvidenceError("the savings are not worked out yet. `callshape run` does that")
    if as_json:
        print_json(found)
    else:
        _print_savings(found, shows_all=shows_all)


def _print_savings(found: "Savings", *, shows_all: bool) -> None:
    from callshape_pipeline.money.wording import savings as words

    say(words.total_sentence(found), bold=True)
    for in_total in (True, False):
        shown, small = words.folded(found, in_total=in_total, shows_all=shows_all)
        if shown and not in_total:
            say()
            say("Not in that total, since they are bounds or rest on what only you know", bold=True)
        for row in shown:
            amount = f"{rough_dollars(row.usd_per_month)} a month ({row.certainty})"
            say(f"- {amount}. {row.workload}: {row.action}.", hang=2)
            say(words.assumption(row), indent=2)
        if small:
            say(f"- {rough_dollars(sum(r.usd_per_month for r in small))} in {count(len(small), 'small row')}: --all")
    if found.proofs or found.fixed:
        say()
        say("What changes have saved", bold=True)
    for line in (*map(words.proof_sentence, found.proofs), *map(words.fixed_sentence, found.fixed)):
        say(f"- {line}", hang=2)
    if found.without_cache_counts:
        say()
        names = ", ".join(found.without_cache_counts)
        say(f"Cache counts are unknown, and so promise nothing, for: {names}. `callshape doctor` says why.")
