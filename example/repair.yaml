name: Repair the failing test
description: >-
  Runs the shop's tests in the sandbox. One fails, so it rehearses a script that should repair it.
  You see what the script really changed before anything is applied, and a check then confirms the
  repair. These are fixed steps: no model is involved.
tasks:
  - id: test
    title: Run the tests
    tool: shell
    args: {command: python3 -m unittest}
    on_failure:
      - id: repair
        title: Round the total instead of cutting it off
        tool: shell
        args: {command: python3 scripts/fix_rounding.py}
        check: python3 -m unittest -k rounded
