from tests.support.api import step


def test_an_exporter_that_fails_does_not_touch_the_run(ws, settings, monkeypatch, caplog):
    settings.HELIX_TRACING = True
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "0")  # the exporter refuses to start with it
    assert ws.run(step("list_files")).completes().cards == []
    assert "max_queue_size" in caplog.text
