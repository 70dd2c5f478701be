"""The examples do what they say."""

import json
import subprocess
import sys

import pytest


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def test_the_tour(service):
    fox, hall, tank = (json.loads(line) for line in run("examples/tour.sh", service.address).splitlines()[1::2])
    assert (fox["predictions"][0]["args"], hall["predictions"][0]["predicate"]) == (["Fox2", "road"], "door+")
    assert tank["steps"][2]["values"]["level"] == pytest.approx(206, abs=0.01)


def test_the_subscriber(service):
    assert "after (open east): close east" in run(sys.executable, "examples/subscribe.py", service.address)


def test_fusion_makes_encounters_that_can_be_foreseen(service, tmp_path):
    reply = service.send("harbour/percepts", run(sys.executable, "examples/fusion.py"))
    assert reply["accepted"] > 200 and reply["scored"]["rank"] == 1
    (tmp_path / "ais.csv").write_text("Time,MMSI,Lat,Lon\n1,7,0,179.999\n2,8,0,-179.999\n3,8,91,181\n4,7,0,179\n")
    percepts = map(json.loads, run(sys.executable, "examples/fusion.py", tmp_path / "ais.csv").splitlines())
    assert [(percept["time"], percept["predicate"]) for percept in percepts] == [("2", "near+"), ("4", "near-")]


def test_the_embedded_learners():
    assert "next: (close east)" in run("target/debug/examples/embed")
