"""Measurements. docs/performance.md has the current figures.

- `__main__` runs `turns`, `peers`, `latency` and `crowd`, and prints one table.
- `audit`, `backtest`, `pages` and `rehearsal` are each run on their own.
- `bench`, `measures` and `server` are what the benchmarks share.
"""
