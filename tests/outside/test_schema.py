"""Schemathesis finds no request that fails with a 5xx, and no reply that breaks the description."""

import os
import subprocess
import sys
import urllib.request
from pathlib import Path

# Set these for a longer run.
EXAMPLES, SEED = os.environ.get("SCHEMA_EXAMPLES", "10"), os.environ.get("SCHEMA_SEED", "1")
PHASES = os.environ.get("SCHEMA_PHASES", "examples,fuzzing")
CHECKS = "not_a_server_error,content_type_conformance,response_headers_conformance,response_schema_conformance"
# Names made at random would nearly all be of no stream. Those that are set or erased must not be those that are read.
CONFIG = """
[dictionaries.taught]
values = ["percepts", "vectors", "frames"]
[dictionaries.spare]
values = ["spare-percepts", "spare-vectors", "spare-frames"]
[parameters]
"path.stream" = { dictionary = "taught", probability = 0.9 }
[[operations]]
include-method = ["PUT", "DELETE"]
parameters = { "path.stream" = { dictionary = "spare", probability = 0.9 } }
"""
RECORDS = {
    "percepts": lambda at: {"track": at % 3, "predicate": ["loc+", "go", "loc-"][at // 3 % 3], "args": [at % 5]},
    "vectors": lambda at: {"values": {"touch": at % 8 < 3, "push": at % 8 < 3, "stall": at % 8 in (4, 5)}},
    "frames": lambda at: {"values": {"x": at % 7, "gear": "ab"[at % 2]}, "controls": {"force": at % 3}, "reward": 1},
}


def test_the_service_keeps_to_its_description(service, tmp_path):
    for kind, record in RECORDS.items():
        for name in (kind, f"spare-{kind}"):
            service.send(f"{name}/{kind}", [record(at) for at in range(300)])
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--checks", CHECKS]
    options = ["--seed", SEED, "--max-examples", EXAMPLES, "--generation-database", "none", "--no-color"]
    phases = ["--phases", PHASES, "--suppress-health-check", "all", "--request-timeout", "60"]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schema_hooks.py")), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(
        command + options + phases, cwd=tmp_path, env=hooks, capture_output=True, text=True, check=False
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{service.url}/metrics") as scrape:
        assert b"\nportent_streams_faulty 0\n" in scrape.read()
