"""deploy/compose.yaml, with this machine's Prometheus and curl in place of the published images."""

import gzip
import json
import os
import re
import urllib.error
import urllib.parse
from pathlib import Path

import pytest
import yaml
from containers import TOKENS, Container, fetch, run, until


class Stack:
    def __init__(self, portent, prometheus):
        self.portent, self.prometheus = portent.url(), prometheus.url(9090)

    def ask(self, route, **parameters):
        return fetch(f"{self.prometheus}/api/v1/{route}?{urllib.parse.urlencode(parameters)}")["data"]

    def query(self, query):
        return self.ask("query", query=query)["result"]


@pytest.fixture(scope="module")
def stack(image, secrets):
    project = f"portent-test-{os.getpid()}"
    prometheus, feeder = f"{project}-prometheus", f"{project}-feeder"
    run(".ci/wrap-image", prometheus, "prometheus", IMAGE_USER="nobody", IMAGE_FOLDERS="/prometheus")
    run(".ci/wrap-image", feeder, "curl", "sh", "sleep", IMAGE_USER="nobody")
    variables = {"IMAGE_PORTENT": image, "IMAGE_PROMETHEUS": prometheus, "IMAGE_FEEDER": feeder}
    variables |= {"PORT_PORTENT": "0", "PORT_PROMETHEUS": "0", "SECRETS_DIR": str(secrets)}

    def compose(*arguments):
        return run("docker-compose", "--project-name", project, "--file=deploy/compose.yaml", *arguments, **variables)

    try:
        compose("up", "--detach", "--no-build")
        stack = Stack(*(Container(compose("ps", "--quiet", name)) for name in ("portent", "prometheus")))
        until(stack.query, 'up{job="portent"} == 1')
        yield stack
    finally:
        print(compose("logs", "--no-color", "--tail=20"))
        compose("down", "--volumes")
        run("docker", "image", "rm", prometheus, feeder)


def test_prometheus_sees_that_the_feeders_streams_are_learned(stack):
    def streams(query):
        return {series["metric"]["stream"] for series in stack.query(query)}

    until(lambda: streams("increase(portent_stream_observations_total[1m]) > 0") >= {"harbour", "hall", "tank"})
    until(lambda: streams('portent_stream_accuracy_ratio{top="1"} > 0.4') >= {"harbour", "hall"})
    assert not stack.query('portent_refusals_total{code="bad_input"} > 0')


def test_the_token_of_prometheus_cannot_write(stack):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        fetch(f"{stack.portent}/v1/streams/harbour/percepts", TOKENS["read-token"], b"(arrive x)")


def test_every_query_of_the_dashboard_finds_numbers(stack):
    dashboard = json.loads(Path("deploy/grafana.json").read_text())
    values = {"$__rate_interval": "1m"}
    for variable in dashboard["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        found = {series["metric"][label] for series in until(stack.query, metric)}
        values[f"${variable['name']}"] = "|".join(found)

    def is_answered(target):
        found = stack.query(re.sub(r"\$\w+", lambda name: values[name[0]], target["expr"]))
        legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert any(series["value"][1] != "NaN" and legend <= set(series["metric"]) for series in found), target
        return True

    targets = [target for panel in dashboard["panels"] if panel["type"] != "row" for target in panel["targets"]]
    until(lambda: targets and all(map(is_answered, targets)))


def test_the_alert_rules_pass_their_tests_and_name_series_that_exist(stack):
    run("promtool", "test", "rules", "deploy/prometheus/alerts.test.yaml")
    (group,) = stack.ask("rules")["groups"]
    tests = Path("deploy/prometheus/alerts.test.yaml").read_text()
    for rule in group["rules"]:
        assert f'alertname="{rule["name"]}"' in tests
        # A status has no series until it has been given.
        for selector in re.findall(r"portent_\w+(?:{.*?})?", rule["query"].replace(',status=~"5.."', "")):
            until(stack.query, selector)


def test_a_batch_in_the_form_that_vector_is_told_to_send_survives_a_bad_record(stack):
    """Vector itself is not run."""
    sink = yaml.safe_load(Path("deploy/vector.yaml").read_text())["sinks"]["portent"]
    form = sink["encoding"]["codec"], sink["framing"]["method"], sink["compression"], sink["request"]["concurrency"]
    assert form == ("json", "newline_delimited", "gzip", 1)
    records = [json.loads(line) for line in Path("tests/samples/eve.json").read_text().splitlines()]
    alerts = sum(record["event_type"] == "alert" for record in records)
    body = gzip.compress("\n".join(map(json.dumps, [{"event_type": "alert"}, *records])).encode())
    headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
    reply = fetch(sink["uri"].replace("http://portent:7470", stack.portent), TOKENS["token"], body, headers)
    assert (reply["accepted"], reply["invalid"]) == (alerts, 1)
