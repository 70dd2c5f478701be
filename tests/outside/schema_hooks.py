"""Teaches Schemathesis to send and read JSON Lines."""

import json

import schemathesis


@schemathesis.serializer("application/x-ndjson")
def json_lines(_context, record):
    return record if isinstance(record, bytes) else json.dumps(record) + "\n"


@schemathesis.deserializer("application/x-ndjson")
def last_line(_context, response):
    """The description is of one line."""
    return json.loads(response.content.splitlines()[-1]) if response.content else {}
