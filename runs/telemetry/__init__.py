"""What Helix tells monitoring systems. None of it holds the content of a run.

- `spans` makes a `span.Span` for each run, call, card and model request, and `otlp` exports it.
- `metrics` gives the figures for Prometheus.
- `logs` formats log records, with the run that they are about.
"""
