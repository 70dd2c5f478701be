# Vector ships Suricata's log to the stream `suricata`, whose mapping portent.toml sets. For another JSON log, change
# the file, the stream and its mapping.
secret:
  files: {type: directory, path: /run/secrets, remove_trailing_whitespace: true}

sources:
  eve:
    type: file
    include: [/var/log/suricata/eve.json]
    oldest_first: true

transforms:
  records:
    type: remap
    inputs: [eve]
    source: . = object!(parse_json!(string!(.message)))
    drop_on_error: true

sinks:
  portent:
    type: http
    inputs: [records]
    # Vector drops a batch that is refused, so one bad record must not refuse the rest.
    uri: http://portent:7470/v1/streams/suricata/percepts?invalid=skip&top=0
    auth: {strategy: bearer, token: "SECRET[files.token]"}
    encoding: {codec: json}
    framing: {method: newline_delimited}
    compression: gzip
    # Order is what Portent learns from, and requests in flight together may overtake each other.
    request: {concurrency: 1}
    # The place in the file moves on only once Portent has stored the records.
    acknowledgements: {enabled: true}
