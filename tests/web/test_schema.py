"""Requests that Schemathesis generates from the OpenAPI description, valid and not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from served import local_app


@pytest.mark.parametrize("mode", GenerationMode)
@pytest.mark.parametrize(
    ("path", "method"), [("/v1/detect", "POST"), ("/v1/detect/file", "POST"), ("/v1/model", "GET")]
)
def test_no_request_gets_a_server_error(saved, links, path, method, mode):
    schema = schemathesis.openapi.from_asgi("/openapi.json", local_app(saved, links, api_key="sesame"))

    @settings(suppress_health_check=list(HealthCheck))
    @given(schema[path][method].as_strategy(generation_mode=mode))
    def ask(case):
        response = case.call_and_validate(headers={"Authorization": "Bearer sesame"}, checks=[not_a_server_error])
        statuses.add(response.status_code)

    statuses = set()
    ask()
    assert statuses - {401, 403}, "no request got past the key"
