from shop.ship import calc_ship, calc_ship_date


def quote(cents, grams, today):
    """Add calc_ship to the price, unless the order earns free postage."""
    postage = 0 if cents >= 5000 else calc_ship(grams)
    return {"total": cents + postage, "ships_on": calc_ship_date(today).isoformat()}
