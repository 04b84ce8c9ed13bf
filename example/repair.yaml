name: Repair the failing test
description: >-
  Runs the shop's tests in the sandbox. One fails, so it proposes the repair, waits for your
  approval, and runs them again. These are fixed steps: no model is involved.
tasks:
  - id: test
    title: Run the tests
    tool: shell
    args: {command: python3 -m unittest}
    on_failure:
      - id: repair
        title: Round the total instead of cutting it off
        tool: edit_file
        args:
          path: shop/total.py
          old: return int(subtotal(lines) * (1 + tax_rate))
          new: return round(subtotal(lines) * (1 + tax_rate))
