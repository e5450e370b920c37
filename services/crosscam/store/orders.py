"""Only the matcher writes people, so what an operator decides waits here until it has done it."""

import time
import uuid
from typing import Any

from crosscam.identity.orders import Order, Outcome
from crosscam.store.records import Keys, Named

OUTCOME_SECONDS = 60


class Orders:
    def __init__(self, client: Any, key: Keys, name: str) -> None:
        self._client = client
        self._waiting: Named[Order] = Named(client, key(name), Order)  # type: ignore[arg-type]
        self._outcomes: Named[Outcome] = Named(client, key(f"{name}:outcomes"), Outcome)  # type: ignore[arg-type]

    def give(self, order: Order, patience: float) -> Outcome | None:
        """None if it has not been carried out yet."""
        id, deadline = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}", time.monotonic() + patience
        self._waiting.write(self._client, {id: order})
        while (outcome := self._outcomes.get(id)) is None and time.monotonic() < deadline:
            time.sleep(0.03)
        return outcome

    def first(self) -> tuple[str, Order] | None:
        return min(self._waiting.all().items(), key=lambda entry: entry[0], default=None)

    def answer(self, batch: Any, id: str, outcome: Outcome) -> None:
        self._waiting.write(batch, {id: None})
        self._outcomes.write(batch, {id: outcome}, OUTCOME_SECONDS)
