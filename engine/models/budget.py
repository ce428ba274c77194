"""Limits what one command spends, counting the requests in flight."""

import asyncio
import re
from dataclasses import dataclass

from upsolve.data.config import Price, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.engine.config.prices import cost_of, dollars
from upsolve.engine.models.base import FatalProviderError, ModelRequest
from upsolve.engine.models.pricing import PriceTable
from upsolve.engine.models.usage import Tokens, request_size

_AMOUNT = re.compile(
    r"(?P<sign>\$?)(?P<number>(\d+(,\d{3})*\.?\d*|\.\d+)(e\d\d?)?)(?P<scale>[kmb]?)"
    r"(?P<unit>usd|\$|tokens?|)"
)
_SCALES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9}
_ASSUMED_INPUT, _ASSUMED_OUTPUT = 4096, 32768  # set aside until a model's first reply says more


class Budget:
    def __init__(self, given: str | float) -> None:
        parts = _AMOUNT.fullmatch(re.sub(r"[\s_]", "", str(given)).lower())
        self.in_money = bool(parts and (parts["sign"] or parts["unit"] in ("usd", "$")))
        self.limit = (
            float(parts["number"].replace(",", "")) * _SCALES[parts["scale"]] if parts else 0
        )
        if not self.limit or not (self.in_money or self.limit >= 1):
            raise UpsolveError(
                f"--budget cannot be {given!r}.",
                "Give money ('$5' in quotes, or 5usd) or tokens (200000, 200k, 2M).",
            )
        self.spent = self.reserved = 0.0
        self.in_flight = 0
        self.released = asyncio.Event()

    def show(self, amount: float) -> str:
        return dollars(amount) if self.in_money else f"{amount:,.0f} tokens"


@dataclass(frozen=True, slots=True)
class Reservation:
    size: int  # of the request, in bytes: no tokenizer makes more tokens than that
    amount: float


class BudgetTracker:
    """Reserves the most that one run's request can cost, and records what it did cost."""

    def __init__(
        self,
        budget: Budget,
        config: RunConfig,
        price: Price | None,
        table: PriceTable | None = None,
        *,
        batch: bool = False,
    ) -> None:
        if budget.in_money and not (price or table):
            raise UpsolveError(
                f"--budget is in money, but {config.model} has no price.",
                "Add --price IN,OUT for a million tokens, or give the budget in tokens.",
            )
        self.budget = budget
        self._price = price if budget.in_money else None
        self._table = table if budget.in_money and not price else None
        self._batch = batch
        self._cap = output_cap(config)
        self._system = len(config.system.encode())
        self._replies = self._bytes = self._input = self._output = 0
        self._longest = self._surplus = 0  # surplus: input that the server adds of its own

    def reserve(self, request: ModelRequest) -> Reservation | None:
        """Reserve a request's cost. Return None if it must wait, and raise if nothing is left."""
        budget, (size, amount) = self.budget, self._worst_case(request)
        left = budget.limit - budget.spent
        if amount and amount > left - budget.reserved:
            if budget.in_flight:
                return None
            # A batch cannot be stopped in time, so each of its rows needs its whole reservation.
            needed = amount if self._batch else self._needed_alone(size)
            if needed > left or left <= 0:
                more = f", and the next request may take {budget.show(needed)}" if left > 0 else ""
                more += " without --max-tokens" * (bool(more) and self._batch and not self._cap)
                raise FatalProviderError(
                    f"The budget of {budget.show(budget.limit)} is spent: "
                    f"{budget.show(budget.spent)} used{more}. "
                    "To go on, resume with a new --budget."
                )
        return self._held(size, amount)

    def reserve_sent(self, request: ModelRequest) -> Reservation:
        """Reserve the cost of a request that the provider already has, whether it fits or not."""
        return self._held(*self._worst_case(request))

    def forfeit(self, reservation: Reservation) -> None:
        """Count a whole reservation as spent, since this command will not learn the real cost."""
        self.budget.spent += reservation.amount
        self.record(reservation, None, whole=False)

    def record(
        self,
        reservation: Reservation,
        billed: Tokens | None,
        *,
        whole: bool,
        cost: float | None = None,
    ) -> None:
        """Replace a reservation with the real cost. A reply that is not `whole` is billed too.

        `cost` is what is stored with the reply, which `--price` overrides.
        """
        budget = self.budget
        budget.in_flight -= 1
        budget.reserved = budget.reserved - reservation.amount if budget.in_flight else 0.0
        budget.released.set()
        if not billed:
            return
        tokens_in, tokens_out = billed.input, billed.output
        if billed.estimated:
            tokens_out = min(tokens_out, self._cap or tokens_out)
        is_priced = self._table and cost is not None
        budget.spent += (cost or 0) if is_priced else self._cost(tokens_in, tokens_out)
        if whole:
            self._replies += 1
            self._bytes += reservation.size
            self._input += tokens_in
            self._output += tokens_out
            self._longest = max(self._longest, tokens_out)
            self._surplus = max(self._surplus, tokens_in - reservation.size)

    def _worst_case(self, request: ModelRequest) -> tuple[int, float]:
        size = self._system + request_size(request)
        if self._replies:
            return size, self._cost(size + self._surplus, self._max_output(2 * self._longest))
        return size, self._cost(size + _ASSUMED_INPUT, self._max_output(_ASSUMED_OUTPUT))

    def _held(self, size: int, amount: float) -> Reservation:
        self.budget.reserved += amount
        self.budget.in_flight += 1
        return Reservation(size, amount)

    def _max_output(self, uncapped: int) -> int:
        return max(self._cap, self._longest) if self._cap else uncapped

    def _needed_alone(self, size: int) -> float:
        """Estimate a lone request's cost: the worst case with a token cap, else the mean."""
        if self._cap:
            return self._cost(size + self._surplus, self._max_output(0))
        if not self._replies:
            return 0.0
        return self._cost(size * self._input / self._bytes, self._output / self._replies)

    def _cost(self, tokens_in: float, tokens_out: float) -> float:
        if self._table:
            return self._table.most(tokens_in, tokens_out, batch=self._batch)
        return (
            cost_of(self._price, tokens_in, tokens_out) if self._price else tokens_in + tokens_out
        )


def output_cap(config: RunConfig) -> int | None:
    """The token limit that is really sent."""
    body = {"max_tokens": config.max_tokens} | config.extra_body
    caps = body["max_tokens"], body.get("max_completion_tokens"), body.get("max_output_tokens")
    return max((cap for cap in caps if isinstance(cap, int) and cap > 0), default=None)
