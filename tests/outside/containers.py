"""Docker, and calls to the ports that it publishes on loopback."""

import json
import os
import subprocess
import time
import urllib.request

# `.ci/build-image` makes it.
IMAGE = os.environ.get("IMAGE", "portent")
TOKENS = {"token": "the-token-that-writes", "read-token": "the-token-that-reads"}
CONFINED = ("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges")


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def fetch(url, token=None, body=None, headers=()):
    request = urllib.request.Request(url, body, dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {}))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
        return json.load(reply) if "json" in reply.headers.get_content_type() else reply.read().decode()


def until(condition, *arguments):
    """Its first true value. A port that Docker has published may fail calls until the program listens."""
    deadline = time.monotonic() + 120
    while True:
        try:
            value = condition(*arguments)
            assert value, arguments
            return value
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Container:
    def __init__(self, name):
        self.name = name

    def state(self):
        return json.loads(run("docker", "inspect", "--format={{json .State}}", self.name))

    def url(self, port=7470):
        return "http://" + run("docker", "port", self.name, str(port))

    def log(self):
        return subprocess.run(["docker", "logs", self.name], capture_output=True, text=True, check=True).stderr
