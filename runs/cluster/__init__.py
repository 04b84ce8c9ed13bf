"""The django-q2 cluster that drives runs.

- `worker` is `helix worker`. It starts the cluster and keeps one driver running.
- `driver` is the task that advances many runs, each through a `session`.
- `queue` chooses the runs that a driver takes, and `leases` records who holds them.
- `executor` runs jobs off the database thread.
- `timers` wakes sleeping runs, expires cards and fires schedules.
- `broker`, `sentinel` and `lifeline` make django-q2 start tasks at once and survive crashes.
"""
