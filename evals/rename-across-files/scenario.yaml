goal: |
  Rename the function calc_ship to shipping_cost and its module shop/ship.py to shop/shipping.py.
  Update every use, including the configuration and the docs, and leave no alias, old module or
  mention of the old names behind. calc_ship_date moves with the module but keeps its name.
  Behaviour must not change.
check: python3 check.py
