"""What tokens cost, as the user states it."""

import math
from collections.abc import Iterator, Mapping

from upsolve.data.config import Price
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Reply

EVERY_MODEL = ""


def read_prices(given: object) -> dict[str, Price]:
    """By model, from `[MODEL=]IN,OUT`, a pair of numbers, or a list or table of those."""
    prices = {}
    for text in _texts(given):
        model, _, pair = text.rpartition("=")
        try:
            inward, outward = (float(part.strip().removeprefix("$")) for part in pair.split(","))
        except ValueError:
            inward = outward = math.nan
        if not (0 <= inward < math.inf and 0 <= outward < math.inf):
            raise UpsolveError(
                f"--price cannot be {text!r}.",
                "It is IN,OUT or MODEL=IN,OUT, for a million tokens, such as 2.5,10.",
            )
        prices[model.strip()] = inward, outward
    return prices


def cost_of(price: Price, input_tokens: float, output_tokens: float) -> float:
    return (price[0] * input_tokens + price[1] * output_tokens) / 1e6


def reply_cost(reply: Reply, price: Price | None) -> float | None:
    """At the run's `--price`, or else as stored."""
    if reply.input_tokens is None or reply.output_tokens is None:
        return None if price else reply.cost
    return cost_of(price, reply.input_tokens, reply.output_tokens) if price else reply.cost


def dollars(amount: float) -> str:
    if amount >= 1 or amount == round(amount, 2):
        return f"${amount:,.2f}"
    return f"${amount:.{4 if amount >= 0.001 else 6}f}"


def _texts(given: object) -> Iterator[str]:
    if isinstance(given, Mapping):
        yield from (f"{model}={text}" for model in given for text in _texts(given[model]))
    elif not isinstance(given, list | tuple):
        yield str(given)
    elif all(isinstance(entry, str) for entry in given):
        yield from given
    else:
        yield ",".join(map(str, given))
