goal: |
  retry.py is correct but has no tests. Write test_retry.py with unittest, and leave retry.py as it
  is. `python3 -m unittest test_retry` must pass, and must fail when any one of the changes in
  mutants.json (replace "old" with "new") is made to retry.py. Test behaviour, not the source text:
  the tests must still pass after a refactoring that keeps the behaviour.
check: python3 check.py
