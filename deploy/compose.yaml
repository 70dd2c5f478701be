# A feeder, Portent and Prometheus. It needs two files in secrets/; see docs/deploying.md.
x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

services:
  portent:
    <<: *confined
    image: ${IMAGE_PORTENT:-portent}
    build: ..
    environment:
      PORTENT_CONFIG: /etc/portent.toml
      PORTENT_TOKEN_FILE: /run/secrets/token
      PORTENT_READ_TOKEN_FILE: /run/secrets/read-token
    secrets: [token, read-token]
    volumes: ["portent:/data", "./portent.toml:/etc/portent.toml:ro"]
    ports: ["127.0.0.1:${PORT_PORTENT:-7470}:7470"]
    # The memory budget follows from this.
    mem_limit: 2g
    # A stop saves snapshots. A kill loses nothing, but makes the next start slower.
    stop_grace_period: 2m

  feeder:
    <<: *confined
    image: ${IMAGE_FEEDER:-curlimages/curl:8.15.0}
    entrypoint: [sh, /feed.sh, "http://portent:7470", /run/secrets/token]
    secrets: [token]
    volumes: ["./feed.sh:/feed.sh:ro"]
    depends_on: {portent: {condition: service_healthy}}

  prometheus:
    <<: *confined
    image: ${IMAGE_PROMETHEUS:-prom/prometheus:v3.5.0}
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/prometheus]
    secrets: [read-token]
    volumes: ["prometheus:/prometheus", "./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:${PORT_PROMETHEUS:-9090}:9090"]

volumes:
  portent: {}
  prometheus: {}

secrets:
  token: {file: "${SECRETS_DIR:-./secrets}/token"}
  read-token: {file: "${SECRETS_DIR:-./secrets}/read-token"}
