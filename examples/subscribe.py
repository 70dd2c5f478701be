"""Writes to a stream over its WebSocket, and prints the predictions that are pushed back.

pip install websockets
python examples/subscribe.py [ADDRESS]
"""

import json
import os
import sys

from websockets.sync.client import connect

EVENTS = ["(open north)", "(close north)", "(open south)", "(close south)", "(open east)"]


def main(address: str = "localhost:7470") -> None:
    token = os.environ.get("PORTENT_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with connect(f"ws://{address}/v1/streams/gates/ws?top=1", additional_headers=headers) as socket:
        for event in EVENTS:
            socket.send(json.dumps({"type": "percepts", "data": event}))
            push = next(message for message in map(json.loads, socket) if message["type"] in ("predictions", "error"))
            if push["type"] == "error":
                sys.exit(push["detail"])
            for guess in push["predictions"]:
                print(f"after {event}: {guess['predicate']} {' '.join(guess['args'])}, {guess['probability']:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
