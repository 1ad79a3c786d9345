"""A small made-up company, day by day, for the tests of spend and bills."""

import random
from collections import Counter

from otlp import DAY, END, trace, usage

RATES = {"gpt-4.1": (2, 0.5, 8), "gpt-4.1-mini": (0.4, 0.1, 1.6)}  # input, cache read, output
CONFIG = '[dimensions]\nteam = "team"\n'


def company(days=range(-21, 0), *, cache_breaks=None):
    """Requests, and the tokens by day, model and kind that they stand for. Day 0 starts at AS_OF.

    `support` has 20 units a day. `docs` has 40, of which a quarter is kept, and runs in staging.
    """
    requests, tokens = [], Counter()
    for day in days:
        rng, is_broken = random.Random(day), cache_breaks is not None and day >= cache_breaks
        for service, model, number, weight, cached, resource in (
            ("support", "gpt-4.1", 20, 1, 0 if is_broken else 8000, {"team": "care", "deployment.environment": "prod"}),
            ("docs", "gpt-4.1-mini", 10, 4, 0, {"team": "search", "deployment.environment": "staging"}),
        ):
            resource["service.version"] = "2.0" if is_broken else "1.9"
            for n in range(number):
                size, at = rng.randrange(9500, 10_500), END + day * DAY + 60 + n * (DAY - 120) // (number - 1)
                options = {"service": service, "resource": resource, "state": "ot=th:c" if weight > 1 else ""}
                requests.append(trace([usage(size, cached, 200, model)], "rag", at=at, **options))
                for kind, count in enumerate((size - cached, cached, 200)):
                    tokens[day, model, kind] += weight * count
    return requests, tokens


def dollars(tokens, model=None):
    return sum(count * RATES[own][kind] / 1e6 for (_, own, kind), count in tokens.items() if model in (None, own))


def openai_costs(tokens, discount=0.0):
    lines = ["start_time,end_time,amount_value,amount_currency,quantity,quantity_unit,line_item,user_email"]
    for (day, model, kind), count in tokens.items():
        start, usd = END + day * DAY, count * RATES.get(model, (2.5,))[kind] * (1 - discount) / 1e6
        item = f"{model}, {('input', 'cached input', 'output')[kind]}"
        lines.append(f'{start},{start + DAY},{usd:.10f},usd,{count},tokens,"{item}",ada@example.com')
    return "\n".join(lines).encode()
