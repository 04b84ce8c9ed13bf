goal: |
  unpaid() in ledger.py is quadratic and holds up the month-end run. Make it linear, or n log n at
  worst, with the same results in the same order and without changing its arguments. It will be
  judged by counting comparisons and executed lines, not by timing: four times the input may take
  at most six times the operations.
check: python3 check.py
