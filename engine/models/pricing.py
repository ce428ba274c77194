"""What a reply cost: the charge that the server states, or else genai-prices' bundled table."""

import json
from typing import Any

from msgspec.structs import replace

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.runs import Reply
from upsolve.engine.models.providers import ANY_SERVER, split_model
from upsolve.engine.models.translation import token_count

_READ = (
    "cache_read_input_tokens",
    "input_tokens_details.cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",
    "cached_tokens",
)
_WRITTEN = (
    "cache_creation_input_tokens",
    "input_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_write_tokens",
)
_WRITTEN_FOR_AN_HOUR = ("cache_creation.ephemeral_1h_input_tokens",)
_STANDARD = (None, "auto", "default", "standard", "standard_only")


class PriceTable:
    """One model's rates. They depend on the date, and on each request's own length."""

    def __init__(self, model: str, where: dict[str, str], tier: dict[str, str]) -> None:
        self._model, self._where, self._tier = model, where, tier

    def cost(
        self, input_tokens: float, output_tokens: float, *, batch: bool, **cached: int
    ) -> float:
        import genai_prices  # it takes half a second

        usage = {"input_tokens": round(input_tokens), "output_tokens": round(output_tokens)}
        calculate: Any = genai_prices.calc_price
        price = calculate(
            genai_prices.Usage(**usage, **{name: n for name, n in cached.items() if n}),
            self._model,
            price_context={"processing": "batch"} if batch else self._tier,
            **self._where,
        )
        return float(price.total_price)

    def most(self, input_tokens: float, output_tokens: float, *, batch: bool) -> float:
        """The cost if all the input is written to the cache, which costs the most."""
        written = round(input_tokens)
        return self.cost(input_tokens, output_tokens, batch=batch, cache_write_tokens=written)


def price_table(config: RunConfig, execution: ExecutionOptions) -> PriceTable | None:
    """None for an unknown model, or a self-hosted one, whatever hosted model it is named like."""
    provider, model = split_model(config.model)
    if provider.price_id:
        where = {"provider_id": provider.price_id}
    elif provider is ANY_SERVER and execution.base_url.startswith("https://"):
        where = {"provider_api_url": execution.base_url}
    else:
        return None
    asked = {name: config.extra_body.get(name) for name in ("service_tier", "speed")}
    tier = {name: str(value) for name, value in asked.items() if value not in _STANDARD}
    table, standard = PriceTable(model, where, tier), PriceTable(model, where, {})
    try:
        cost, standard_cost = (each.cost(1, 1, batch=False) for each in (table, standard))
    except LookupError:
        return None
    # Some entries have no rates, and for a tier that it lacks the library gives the standard ones.
    return table if cost and not (tier and cost == standard_cost) else None


def priced(reply: Reply, table: PriceTable | None, *, batch: bool = False) -> Reply:
    """The reply with its cached tokens and its cost, as far as they are known."""
    usage = _decoded(reply.usage)
    read, cost = _count(usage, _READ), _stated_cost(usage)
    tokens_in, tokens_out = reply.input_tokens, reply.output_tokens
    if cost is None and table and tokens_in is not None and tokens_out is not None:
        from_cache = min(read or 0, tokens_in)
        written = min(_count(usage, _WRITTEN) or 0, tokens_in - from_cache)
        cost = table.cost(
            tokens_in,
            tokens_out,
            batch=batch,
            cache_read_tokens=from_cache,
            cache_write_tokens=written,
            cache_write_1h_tokens=min(_count(usage, _WRITTEN_FOR_AN_HOUR) or 0, written),
        )
    return replace(reply, cached_tokens=read, cost=cost)


def _decoded(usage: str) -> object:
    try:
        return json.loads(usage or "{}")
    except ValueError:  # a key was redacted from it
        return {}


def _at(usage: object, path: str) -> object:
    for name in path.split("."):
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage


def _count(usage: object, paths: tuple[str, ...]) -> int | None:
    counts = (token_count(_at(usage, path)) for path in paths)
    return next((count for count in counts if count is not None), None)


def _stated_cost(usage: object) -> float | None:
    """With the user's own upstream key, OpenRouter's `cost` is only its fee."""
    cost = _amount(_at(usage, "cost"))
    if cost is None or _at(usage, "is_byok") is False:
        return cost
    return cost + (_amount(_at(usage, "cost_details.upstream_inference_cost")) or 0)


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e9 else None
