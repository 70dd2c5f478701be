"""deploy/cluster/compose.yaml, with this machine's NATS and nginx in place of the published images."""

import json
import os
import re
import urllib.error

import pytest
from containers import TOKENS, Container, fetch, run, until
from websockets.sync.client import connect

TOKEN = TOKENS["token"]
PROJECT = f"portent-cluster-test-{os.getpid()}"
COMPOSE = ("docker-compose", "--project-name", PROJECT, "--file=deploy/cluster/compose.yaml")
NODES = ("portent-1", "portent-2")


class Cluster:
    def __init__(self, **variables):
        self.variables = variables

    def compose(self, *arguments):
        return run(*COMPOSE, *arguments, **self.variables)

    def container(self, service):
        return self.compose("ps", "--quiet", service)

    def node_url(self, node):
        networks = run("docker", "inspect", "--format={{json .NetworkSettings.Networks}}", self.container(node))
        return f"http://{json.loads(networks)[f'{PROJECT}_front']['IPAddress']}:7470"

    def streams_of(self, node):
        """Those that it has learned."""
        scrape = fetch(f"{self.node_url(node)}/metrics", TOKEN)
        return set(re.findall(r'portent_stream_observations_total{stream="(.*?)"}', scrape))

    def post(self, stream, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        return fetch(f"{self.url}/v1/streams/{stream}/percepts", TOKEN, b"(a)", headers)["seq"]


@pytest.fixture(scope="module")
def cluster(image):
    nats, nginx = f"{PROJECT}-nats", f"{PROJECT}-nginx"
    run(".ci/wrap-image", nats, os.environ["NATS_SERVER"], IMAGE_FOLDERS="/data")
    run(".ci/wrap-image", nginx, "nginx")
    images = {"IMAGE_PORTENT": image, "IMAGE_NATS": nats, "IMAGE_NGINX": nginx}
    cluster = Cluster(**images, PORT_PORTENT="0", PORTENT_TOKEN=TOKEN, NATS_PASSWORD="1e5a0f")
    try:
        cluster.compose("up", "--detach", "--no-build")
        for node in NODES:
            until(lambda node: fetch(f"{cluster.node_url(node)}/readyz"), node)
        cluster.url = Container(cluster.container("proxy")).url()
        until(fetch, f"{cluster.url}/readyz")
        yield cluster
    finally:
        print(cluster.compose("logs", "--no-color", "--tail=20"))
        cluster.compose("down", "--volumes", "--timeout=1")
        run("docker", "image", "rm", nats, nginx)


@pytest.mark.parametrize(("given", "missing"), [("PORTENT_TOKEN", "NATS_PASSWORD"), ("NATS_PASSWORD", "PORTENT_TOKEN")])
def test_it_does_not_start_without_its_secrets(given, missing):
    with pytest.raises(AssertionError, match="long random string"):
        run(*COMPOSE, "config", **{given: "x", missing: ""})


def test_each_stream_goes_to_one_node_and_the_list_has_them_all(cluster):
    names = {f"spread:{number}" for number in range(24)}
    for name in names:
        assert [cluster.post(name), cluster.post(name.replace(":", "%3A"), "key")] == [1, 2]
        assert fetch(f"{cluster.url}/v1/streams/{name}", TOKEN)["seq"] == 2
    first, second = (cluster.streams_of(node) & names for node in NODES)
    assert first and second and first ^ second == names
    assert names <= {stream["name"] for stream in fetch(f"{cluster.url}/v1/streams", TOKEN)["streams"]}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        fetch(f"{cluster.url}/v1/streams")


def test_a_page_served_through_the_proxy_can_open_a_websocket(cluster):
    address = f"{cluster.url.replace('http', 'ws')}/v1/streams/live/ws"
    with connect(address, origin=cluster.url, additional_headers={"Authorization": f"Bearer {TOKEN}"}) as socket:
        assert json.loads(socket.recv(60))["type"] == "hello"
        cluster.post("live")
        assert json.loads(socket.recv(60))["seq"] == 1


def test_a_large_body_gets_through(cluster):
    body = b"".join(b"(a %s)\n" % os.urandom(100).hex().encode() for _ in range(12_000))
    for seq, headers in [(12_000, {}), (24_000, {"Idempotency-Key": "large"})]:
        assert fetch(f"{cluster.url}/v1/streams/large/percepts", TOKEN, body, headers)["seq"] == seq


def test_keyed_writes_go_on_while_a_node_is_cut_off_and_while_one_and_a_server_are_down(cluster):
    def write_to_all(seq):
        for number in range(8):
            assert until(cluster.post, f"failing-{number}", str(seq)) == seq

    write_to_all(1)
    cut_off = cluster.container("portent-2")
    run("docker", "network", "disconnect", f"{PROJECT}_log", cut_off)
    write_to_all(2)
    run("docker", "network", "connect", f"{PROJECT}_log", cut_off)
    run("docker", "kill", cluster.container("portent-1"), cluster.container("nats-1"))
    write_to_all(3)
    assert until(fetch, f"{cluster.url}/v1/streams", TOKEN)["streams"]
