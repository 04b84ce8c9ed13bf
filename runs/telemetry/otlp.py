"""Handing finished spans to OpenTelemetry's exporter, which the OTEL_ variables configure."""

import hashlib
import os
import secrets
from functools import cache

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from runs.telemetry.span import Span


def export(span: Span) -> None:
    """Queue a span for export. If the collector is slow or down, spans are lost."""
    attributes = {**span.attributes, "error.type": span.error}
    failed = trace.StatusCode.ERROR if span.error else trace.StatusCode.UNSET
    _processor().on_end(
        ReadableSpan(
            span.name,
            context=_context(span.trace, span.own or secrets.token_hex()),
            parent=_context(span.trace, span.parent) if span.parent else None,
            resource=_resource(),
            attributes={k: v if isinstance(v, int) else str(v) for k, v in attributes.items() if v},
            kind=trace.SpanKind.CLIENT if span.is_client else trace.SpanKind.INTERNAL,
            status=trace.Status(failed),
            start_time=int(span.began.timestamp() * 1e9),
            end_time=int(span.ended.timestamp() * 1e9),
            instrumentation_scope=InstrumentationScope("helix"),
        )
    )


def flush() -> None:
    _processor().force_flush(2000)


def _context(top_run: str, row: str) -> trace.SpanContext:
    trace_id, span_id = (hashlib.sha256(text.encode()).digest() for text in (top_run, row))
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(
        int.from_bytes(trace_id[:16]), int.from_bytes(span_id[-8:]), False, sampled
    )


@cache
def _processor() -> BatchSpanProcessor:
    return BatchSpanProcessor(OTLPSpanExporter())


@cache
def _resource() -> Resource:
    return Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "helix")})
