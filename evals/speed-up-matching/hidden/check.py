import random
import sys

from ledger import unpaid

operations = 0


def count(*_):
    global operations
    operations += 1
    return count


class Customer(str):
    """Counts the comparisons hidden in `in`, `index` and `remove`, which tracing cannot see."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        count()
        return str.__eq__(self, other)


def cost(size, customers):
    dice = random.Random(size)

    def payment():
        return Customer(f"c{dice.randrange(customers)}"), dice.randrange(size * 2 // customers)

    invoices = [(f"inv-{dice.random():.9f}", *payment()) for _ in range(size)]
    payments = [payment() for _ in range(size)]
    expected, unused = [], list(payments)
    for key, customer, cents in invoices:
        if (customer, cents) in unused:
            unused.remove((customer, cents))
        else:
            expected.append(key)
    arguments = list(invoices), list(payments)
    before = operations
    sys.settrace(count)
    try:
        result = unpaid(*arguments)
    finally:
        sys.settrace(None)
    spent = operations - before
    assert result == expected, "the result changed"
    assert arguments == (invoices, payments), "the arguments changed"
    return spent


assert unpaid([], [("c1", 5)]) == []
assert unpaid([("b", "c1", 5), ("a", "c1", 5)], []) == ["b", "a"]
for shape, customers in [("many customers", (400, 1600)), ("few customers", (2, 2))]:
    small, large = cost(400, customers[0]), cost(1600, customers[1])
    assert large <= 6 * small, f"{shape}: {small} operations grew to {large}"
