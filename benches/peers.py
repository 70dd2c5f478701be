"""Times Portent beside River and Vowpal Wabbit at ranking the next symbol of a chain, and at projecting frames.

It needs Linux, `wrk`, a release build, and `pip install fastapi 'uvicorn[standard]' river vowpalwabbit`.
"""

import json
import math
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import vowpalwabbit
from fastapi import FastAPI, Request, Response
from river.linear_model import SoftmaxRegression
from river.tree import HoeffdingTreeRegressor

SYMBOLS, EVENTS, STREAMS = 20, 300_000, 16
FRAMES, PROJECTED, STEPS = 20_000, 2_000, 20
PORTENT = Path(__file__).parent.parent / "target/release/portent"

river_app = FastAPI()
models: defaultdict[str, SoftmaxRegression] = defaultdict(SoftmaxRegression)
pasts: defaultdict[str, list[str]] = defaultdict(list)


@river_app.post("/v1/streams/{stream}/percepts")
async def learn_and_rank(stream: str, request: Request) -> Response:
    """Portent's route on River, with the last three symbols as features and nothing stored."""
    symbol, model, past = (await request.json())["predicate"], models[stream], pasts[stream]
    model.learn_one({f"{lag} {earlier}": 1 for lag, earlier in enumerate(past)}, symbol)
    past[:] = [symbol, *past[:2]]
    chances = model.predict_proba_one({f"{lag} {earlier}": 1 for lag, earlier in enumerate(past)})
    return Response(json.dumps(sorted(chances.items(), key=lambda chance: -chance[1])[:5]))


def chain(length: int) -> list[int]:
    """Each symbol follows from the last, four times in five."""
    draw, symbols = random.Random(1), [0]
    for _ in range(length - 1):
        symbols.append((symbols[-1] + 7) % SYMBOLS if draw.random() < 0.8 else draw.randrange(SYMBOLS))
    return symbols


@contextmanager
def serving(name: str) -> Iterator[tuple[str, int]]:
    """Runs Portent, with its data on disk, or River. Yields the address and the process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = {
            "Portent": [str(PORTENT), "serve", "--listen", f"127.0.0.1:{port}", "--data-dir", folder],
            "River": [sys.executable, "-B", "-m", "uvicorn", "peers:river_app", "--port", str(port)],
        }[name]
        with subprocess.Popen([*command, "--log-level", "error"], cwd=Path(__file__).parent) as server:
            try:
                while server.poll() is None and not is_listening(port):
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}", server.pid
            finally:
                server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def requests_per_second(name: str) -> float:
    symbols = ",".join(map(str, chain(20_000)))
    with serving(name) as (address, _), tempfile.NamedTemporaryFile("w") as script:
        script.write(f"""
            local symbols, sent = {{{symbols}}}, 0
            function request()
              sent = sent + 1
              local body = '{{"predicate": "e' .. symbols[math.floor(sent / {STREAMS}) % #symbols + 1] .. '"}}'
              return wrk.format("POST", "/v1/streams/s" .. sent % {STREAMS} .. "/percepts", nil, body)
            end""")
        script.flush()
        report = subprocess.check_output(["wrk", "-t1", "-c128", "-d5s", "-s", script.name, address], text=True)
    rate = re.search(r"Requests/sec:\s+(\S+)", report)
    if rate is None or "Non-2xx" in report:
        raise RuntimeError(report)
    return float(rate[1])


def portent_cpu_seconds(symbols: list[int]) -> float:
    with serving("Portent") as (address, pid):
        for start in range(0, len(symbols), 1_000):
            body = json.dumps([{"predicate": f"e{symbol}"} for symbol in symbols[start : start + 1_000]])
            urllib.request.urlopen(f"{address}/v1/streams/s/percepts", body.encode()).close()
        return cpu_seconds_of(pid)


def cpu_seconds_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def wabbit_cpu_seconds(symbols: list[int]) -> float:
    with tempfile.NamedTemporaryFile("w") as examples:
        for at in range(3, len(symbols)):
            print(symbols[at] + 1, "|", *(f"{lag}_{symbols[at - lag]}" for lag in (1, 2, 3)), file=examples)
        examples.flush()
        started = time.process_time()
        options = f"--oaa {SYMBOLS} --probabilities --loss_function logistic --quiet --data {examples.name}"
        vowpalwabbit.Workspace(options).finish()
        return time.process_time() - started


def swings() -> list[list[float]]:
    """The angles and rates of two pendulums that are joined by a spring, read with a little noise."""
    draw, angles, rates, rows = random.Random(1), [2.0, -0.5], [0.0, 0.0], []
    for _ in range(FRAMES + STEPS):
        for _ in range(10):
            pulls = [math.sin(angle) + 0.3 * (2 * angle - sum(angles)) for angle in angles]
            rates = [rate - 0.02 * pull for rate, pull in zip(rates, pulls)]
            angles = [angle + 0.02 * rate for angle, rate in zip(angles, rates)]
        rows.append([value + draw.gauss(0, 0.001) for value in angles + rates])
    return rows


def mean_miss(guesses: list[list[float]], rows: list[list[float]]) -> float:
    """Of the projections from each of the last frames."""
    pairs = [pair for guess, row in zip(guesses, rows[-PROJECTED:]) for pair in zip(guess, row)]
    return sum(abs(guess - truth) for guess, truth in pairs) / len(pairs)


def river_frames(rows: list[list[float]]) -> tuple[float, float, float]:
    """The CPU seconds to learn a frame and to project one, and the error. There is a tree for each feature's change."""

    def inputs(past: list[list[float]]) -> dict[int, float]:
        changes = [new - old for lag in (1, 2) for new, old in zip(past[-lag], past[-lag - 1])]
        return dict(enumerate(past[-1] + changes))

    trees, guesses, projecting, started = [HoeffdingTreeRegressor() for _ in rows[0]], [], 0.0, time.process_time()
    for now in range(3, FRAMES):
        situation = inputs(rows[now - 3 : now])
        for tree, new, old in zip(trees, rows[now], rows[now - 1]):
            tree.learn_one(situation, new - old)
        if now >= FRAMES - PROJECTED:
            past, asked = rows[now - 2 : now + 1], time.process_time()
            for _ in range(STEPS):
                situation = inputs(past)
                past.append([old + tree.predict_one(situation) for tree, old in zip(trees, past[-1])])
            guesses.append(past[-1])
            projecting += time.process_time() - asked
    return (time.process_time() - started - projecting) / FRAMES, projecting / PROJECTED, mean_miss(guesses, rows)


def portent_frames(rows: list[list[float]]) -> tuple[float, float, float]:
    """The same over HTTP. Learning is timed in bulk, and projecting on the last frame over and over."""
    frames = [{"values": dict(zip("abcd", row))} for row in rows[:FRAMES]]
    with serving("Portent") as (address, pid):
        connection = HTTPConnection(address.removeprefix("http://"))

        def post(path: str, body: object) -> bytes:
            connection.request("POST", f"/v1/streams/s/{path}", json.dumps(body))
            return connection.getresponse().read()

        for start in range(0, FRAMES - PROJECTED, 1_000):
            post("frames", frames[start : start + 1_000])
        learning, guesses = cpu_seconds_of(pid) / (FRAMES - PROJECTED), []
        for frame in frames[-PROJECTED:]:
            post("frames", frame)
            guesses.append([*json.loads(post("projection", {"steps": STEPS}))["steps"][-1]["values"].values()])
        started = cpu_seconds_of(pid)
        for _ in range(PROJECTED):
            post("projection", {"steps": STEPS})
        return learning, (cpu_seconds_of(pid) - started) / PROJECTED, mean_miss(guesses, rows)


if __name__ == "__main__":
    for server_name in ("River", "Portent"):
        print(f"{server_name}: {requests_per_second(server_name):,.0f} single posts a second")
    for learner, cpu_seconds in (("Vowpal Wabbit", wabbit_cpu_seconds), ("Portent", portent_cpu_seconds)):
        print(f"{learner}: {cpu_seconds(chain(EVENTS)) / EVENTS * 1e6:.1f} microseconds of CPU per event in bulk")
    for learner, measure in (("River", river_frames), ("Portent", portent_frames)):
        learn, project, miss = measure(swings())
        print(f"{learner}: {learn * 1e6:.0f} microseconds a frame, {project * 1e6:.0f} a projection, error {miss:.4f}")
