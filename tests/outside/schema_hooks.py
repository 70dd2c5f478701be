"""Teaches Schemathesis to send JSON Lines."""

import json

import schemathesis


@schemathesis.serializer("application/x-ndjson")
def json_lines(_context, record):
    return record if isinstance(record, bytes) else json.dumps(record) + "\n"
