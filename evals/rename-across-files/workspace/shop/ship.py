from datetime import timedelta


def calc_ship(grams):
    """Return the postage in cents: a flat fee, plus a fee for each kilogram begun."""
    return 300 + 150 * -(-grams // 1000)


def calc_ship_date(ordered_on):
    """Return the next working day."""
    return ordered_on + timedelta(days={4: 3, 5: 2}.get(ordered_on.weekday(), 1))
