"""Turns vessel tracks into `near+` and `near-` percepts, so that Portent can say who meets or parts next.

python examples/fusion.py positions.csv | curl localhost:7470/v1/streams/harbour/percepts --data-binary @-

The table needs the columns time, mmsi, lat and lon, in order of time. With no file, three ferries are simulated.
"""

import csv
import json
import math
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A pair parts further out than it meets, so that one on the edge does not flicker.
MEETING_METRES, PARTING_METRES = 400, 500
METRES_PER_DEGREE = 111_195


class Report(NamedTuple):
    time: str | float
    vessel: str
    lat: float
    lon: float


def metres(one: Report, other: Report) -> float:
    east = ((one.lon - other.lon + 180) % 360 - 180) * math.cos(math.radians(one.lat))
    return METRES_PER_DEGREE * math.hypot(east, one.lat - other.lat)


def encounters(reports: Iterable[Report]) -> Iterator[dict[str, object]]:
    latest: dict[str, Report] = {}
    near: set[tuple[str, ...]] = set()
    for report in reports:
        latest.pop(report.vessel, None)
        for other in latest.values():
            pair = tuple(sorted((report.vessel, other.vessel)))
            is_near = metres(report, other) < (PARTING_METRES if pair in near else MEETING_METRES)
            if is_near != (pair in near):
                near ^= {pair}
                yield {"time": report.time, "predicate": "near+" if is_near else "near-", "args": pair}
        latest[report.vessel] = report


def read(path: str) -> Iterator[Report]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            cells = {name.lower(): cell for name, cell in row.items()}
            report = Report(cells["time"], cells["mmsi"], float(cells["lat"]), float(cells["lon"]))
            if abs(report.lat) <= 90:
                yield report


def ferries() -> Iterator[Report]:
    """They ply one channel, a third of a round trip apart."""
    for time in range(0, 36_000, 10):
        for number in range(3):
            yield Report(time, f"ferry-{number}", 50.78, -1.1 + 0.03 * math.sin(math.tau * (time / 1800 + number / 3)))


if __name__ == "__main__":
    for percept in encounters(read(sys.argv[1]) if sys.argv[1:] else ferries()):
        print(json.dumps(percept))
