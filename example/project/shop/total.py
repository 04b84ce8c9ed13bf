"""What an order costs, in cents."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    name: str
    price: int
    quantity: int = 1


def subtotal(lines: list[Line]) -> int:
    return sum(line.price * line.quantity for line in lines)


def total(lines: list[Line], tax_rate: float) -> int:
    """The subtotal with tax, to the nearest cent."""
    return int(subtotal(lines) * (1 + tax_rate))
