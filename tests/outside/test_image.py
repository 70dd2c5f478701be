"""The image, run as docs/deploying.md and the Kubernetes manifest run it."""

import os
import re
import urllib.error
from pathlib import Path

import pytest
import yaml
from containers import CONFINED, TOKENS, fetch, run, until

TOKEN = TOKENS["token"]
SERVING = (*CONFINED, f"--env=PORTENT_TOKEN={TOKEN}")
FOXES = b"(loc+ Ed road) (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road) (loc+ Fox2 road) (goE Fox2 east)"
MANIFEST = "deploy/kubernetes.yaml"


def ready(container):
    until(lambda: fetch(f"{container.url()}/readyz"))
    return container.url()


def metric(url, name, token=TOKEN):
    return float(re.search(rf"^{re.escape(name)} (.*)", fetch(f"{url}/metrics", token), re.MULTILINE)[1])


def test_it_refuses_to_start_without_a_token(contain):
    container = contain()
    assert run("docker", "wait", container.name) != "0"
    assert "PORTENT_TOKEN" in container.log()


def test_it_becomes_healthy_as_a_user_who_is_not_root(contain):
    container = contain(*SERVING, "--health-interval=1s")
    until(lambda: container.state()["Health"]["Status"] == "healthy")
    assert run("docker", "top", container.name, "-o", "uid,pid").split()[2] == "65532"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        fetch(f"{container.url()}/v1/streams")


def test_it_is_unhealthy_when_nothing_answers(contain):
    # The service listens elsewhere than the health check is told.
    checked = ("--health-interval=1s", "--health-start-period=1ms", "--health-retries=1")
    container = contain(*SERVING, *checked, command=["serve", "--listen=127.0.0.1:7471"])
    until(lambda: container.state()["Health"]["Status"] == "unhealthy")


def test_a_new_container_on_the_same_volume_has_what_was_learned(contain):
    first = contain(*SERVING)
    url = ready(first)
    assert fetch(f"{url}/v1/streams/fox/percepts", TOKEN, FOXES)["seq"] == 6
    learned = fetch(f"{url}/v1/streams/fox/predictions", TOKEN)
    assert learned["predictions"][0]["args"] == ["Fox2", "road"]
    assert metric(url, "portent_observations_total") == 6

    run("docker", "stop", "--time=60", first.name)
    assert first.state()["ExitCode"] == 0 and "stopped" in first.log()

    url = ready(contain(*SERVING, f"--volumes-from={first.name}"))
    assert fetch(f"{url}/v1/streams/fox/predictions", TOKEN) == learned
    assert metric(url, 'portent_stream_observations_total{stream="fox"}') == 6


def test_other_containers_make_a_backup_and_restore_it(contain, image, tmp_path):
    first = contain(*SERVING)
    fetch(f"{ready(first)}/v1/streams/fox/percepts", TOKEN, FOXES)
    os.chown(tmp_path, 65532, -1)
    lent = f"--volume={tmp_path}:/backups"
    run("docker", "run", "--rm", *SERVING, lent, f"--network=container:{first.name}", image, "backup", "/backups/one")
    restorer = contain(*CONFINED, f"{lent}:ro", command=["restore", "/backups/one"])
    assert run("docker", "wait", restorer.name) == "0", restorer.log()
    second = contain(*SERVING, f"--volumes-from={restorer.name}")
    assert fetch(f"{ready(second)}/v1/streams/fox", TOKEN)["seq"] == 6


def test_the_manifest_fits_the_schema_of_kubernetes():
    assert run("kubernetes-validate", "--strict", MANIFEST).count(" passed ") == 2


def test_it_runs_with_the_variables_mounts_limit_and_probes_of_the_manifest(contain, secrets):
    _, workload = yaml.safe_load_all(Path(MANIFEST).read_text())
    pod = workload["spec"]["template"]["spec"]
    (spec,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in spec["volumeMounts"]}
    limit = int(spec["resources"]["limits"]["memory"].removesuffix("Gi")) << 30
    container = contain(
        *CONFINED,
        *(f"--env={variable['name']}={variable['value']}" for variable in spec["env"]),
        "--user={runAsUser}:{runAsGroup}".format(**pod["securityContext"]),
        f"--volume={secrets}:{mounts['tokens']}:ro",
        f"--volume={mounts['data']}",
        f"--memory={limit}",
    )
    url = ready(container)
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert fetch(url + spec[probe]["httpGet"]["path"])
    assert fetch(f"{url}/v1/streams/fox/percepts", TOKEN, FOXES)["seq"] == 6
    assert metric(url, "portent_memory_budget_bytes", TOKENS["read-token"]) == pytest.approx(0.6 * limit, rel=0.01)
