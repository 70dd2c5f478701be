"""Writes a second on the embedded store, and on one and two nodes with three NATS servers that sync every write.

    NATS_SERVER=$(.ci/install-nats) python3 benches/cluster.py target/release/portent

It needs Linux and wrk. Everything runs on this machine, so the processes share its cores and its disk.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

Process = subprocess.Popen[bytes]

# Each wrk writes to streams whose names begin with its first argument, and prints how its requests fared.
SCRIPT = """
function init(args)
  local atoms = {}
  for at = 1, tonumber(args[3]) do atoms[at] = "(p" .. at % 7 .. " c" .. at % 13 .. ")" end
  requests, turn = {}, 0
  for at = 1, tonumber(args[2]) do
    requests[at] = wrk.format("POST", "/v1/streams/" .. args[1] .. at .. "/percepts", nil, table.concat(atoms, " "))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %d %d %d", summary.requests - errors.status, summary.duration,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout, latency:percentile(50)))
end
"""


@dataclass(frozen=True)
class Load:
    streams: int
    connections: int
    batch: int


LOADS = [Load(1, 1, 1), Load(1, 64, 1), Load(64, 64, 1), Load(1, 4, 1000), Load(64, 64, 1000)]


def start(stack: ExitStack, command: list[str], log: Path, variables: dict[str, str]) -> Process:
    process = stack.enter_context(subprocess.Popen(command, env=variables, stderr=stack.enter_context(log.open("w"))))
    stack.callback(process.kill)
    return process


def start_nats(stack: ExitStack, folder: Path) -> tuple[str, list[Process]]:
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(6)]
    routes = json.dumps([f"nats://127.0.0.1:{port}" for port in ports[3:]])
    servers = []
    for at in range(3):
        config = folder / f"nats-{at}.conf"
        config.write_text(
            f"server_name: s{at}\nlisten: 127.0.0.1:{ports[at]}\n"
            f'jetstream {{ store_dir: "{folder}/nats-{at}", sync_interval: always }}\n'
            f"cluster {{ name: bench, listen: 127.0.0.1:{ports[3 + at]}, routes: {routes} }}\n"
        )
        servers.append(start(stack, [os.environ["NATS_SERVER"], "-c", str(config)], folder / f"nats-{at}.log", {}))
    return ",".join(f"nats://127.0.0.1:{port}" for port in ports[:3]), servers


def start_node(stack: ExitStack, binary: str, folder: Path, variables: dict[str, str]) -> tuple[str, Process]:
    command = [binary, "serve", "--listen=127.0.0.1:0", "--log-format=json", f"--data-dir={folder}"]
    log = folder.with_suffix(".log")
    process = start(stack, command, log, variables)
    while not (found := re.search(r'"address":"(.*?)"', log.read_text())):
        if process.poll() is not None:
            raise SystemExit(log.read_text())
        time.sleep(0.05)
    return found[1], process


def cpu_seconds(processes: list[Process]) -> float:
    stats = (Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split() for process in processes)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def drive(script: Path, addresses: list[str], load: Load, seconds: int) -> tuple[float, int, float]:
    """Requests a second, failures, and the median latency in milliseconds at the slower node.

    Many streams are divided among the nodes, as by a proxy. A single one is written through all nodes at once.
    """
    runs = []
    for at, address in enumerate(addresses):
        prefix = f"{len(addresses)}-{LOADS.index(load)}-{at if load.streams > 1 else 0}-"
        streams, connections = max(load.streams // len(addresses), 1), load.connections // len(addresses)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", f"-s{script}", f"http://{address}"]
        runs.append(subprocess.Popen([*command, "--", prefix, str(streams), str(load.batch)], stdout=subprocess.PIPE))
    results = [[int(word) for word in run.communicate()[0].partition(b"result")[2].split()] for run in runs]
    rate = sum(requests / microseconds * 1e6 for requests, microseconds, _, _ in results)
    return rate, sum(result[2] for result in results), max(result[3] for result in results) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seconds", type=int, default=5, help="for each row")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        script = folder / "load.lua"
        script.write_text(SCRIPT)
        url, servers = start_nats(stack, folder)
        embedded = start_node(stack, options.binary, folder / "embedded", {})
        nodes = [start_node(stack, options.binary, folder / name, {"PORTENT_NATS_URL": url}) for name in "ab"]
        print("| Streams | Clients | Batch | Service | Percepts/s | Median ms | Failed | Cores: Portent | NATS |")
        print("|--:|--:|--:|---|--:|--:|--:|--:|--:|")
        for load in LOADS:
            for name, service in [("embedded", [embedded]), ("one node", nodes[:1]), ("two nodes", nodes)]:
                if load.connections < len(service):
                    continue
                groups = [[process for _, process in service], servers]
                before, began = [cpu_seconds(group) for group in groups], time.monotonic()
                rate, failed, median = drive(script, [address for address, _ in service], load, options.seconds)
                elapsed = time.monotonic() - began
                own, nats = ((cpu_seconds(group) - used) / elapsed for group, used in zip(groups, before, strict=True))
                figures = f"{rate * load.batch:,.0f} | {median:.1f} | {failed} | {own:.2f} | {nats:.2f}"
                print(f"| {load.streams} | {load.connections} | {load.batch:,} | {name} | {figures} |", flush=True)
                # Requests that wrk left behind would weigh on the next row.
                time.sleep(1)


if __name__ == "__main__":
    main()
