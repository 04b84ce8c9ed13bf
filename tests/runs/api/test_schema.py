"""schemathesis, against the OpenAPI schema. Nobody drives the runs that it starts."""

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from runs.services.runs import gate
from tests.support.api import step

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_gets_a_server_error_or_an_answer_outside_the_schema(
    idle_ws, start_driver, member, monkeypatch
):
    driver = start_driver()
    run = idle_ws.run(step("list_files"), step("write_file", path="a", content="a"))
    card = run.card()
    driver.stop()
    owner = member("olga", "owner")  # not an admin, who could register this machine's folders
    ids = {"workspaces": idle_ws.id, "runs": run.id, "conversations": run.conversation}
    ids["approvals"] = card["id"]
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", WSGIHandler())
    operations = sorted(
        (found.ok() for found in schema.get_all_operations()),
        key=lambda o: ["get", "post", "patch", "delete"].index(o.method),
    )
    succeeded = set()
    monkeypatch.setattr(gate, "_FOR_THE_VERDICT", 0)

    for operation in operations:
        kinds = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @seed(1)
        @settings(
            max_examples=15,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=st.one_of(kinds), real=st.integers(0, 3))
        def probe(case, real):
            if real and "id" in (case.path_parameters or {}):
                case.path_parameters["id"] = ids.get(case.path.split("/")[3], "none")
            if real and isinstance(case.body, dict) and "workspace" in case.body:
                case.body["workspace"] = idle_ws.id
            if isinstance(case.body, dict) and isinstance(case.body.get("wait"), int | float):
                case.body["wait"] = 0
            headers = {"Authorization": owner.http.headers["Authorization"]}
            if case.call_and_validate(headers=headers, checks=CHECKS).status_code < 300:
                succeeded.add(case.operation.label)

        probe()
    assert len(succeeded) > len(operations) / 3  # so that it got past the doors
