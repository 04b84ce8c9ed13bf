"""What this process has learnt about each model, from pydantic-ai's profiles or from Ollama."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Traits:
    context: int | None = None  # tokens
    sees_images: bool = True
    has_effort: bool = False
    sampling: Mapping[str, float] = field(default_factory=dict)  # to be sent with each request
    good_until: float = math.inf  # on the monotonic clock

    @property
    def is_stale(self) -> bool:
        return time.monotonic() > self.good_until


UNKNOWN = Traits(good_until=-math.inf)
LEARNT: dict[tuple[str, str], Traits] = {}  # by the model's name and address
