from shop import ship


def refund(cents, grams):
    return max(0, cents - ship.calc_ship(grams))
