# Three NATS servers, and two Portent nodes behind a proxy. It needs PORTENT_TOKEN and NATS_PASSWORD; see docs/cluster.md.
x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

x-nats: &nats
  <<: *confined
  image: ${IMAGE_NATS:-nats:2.10}
  networks: [log]
  # NATS reads these as values of its own syntax, hence the inner quotes.
  environment:
    PASSWORD: '"${NATS_PASSWORD:?set it to a long random string of letters and digits}"'
    ROUTES: >-
      ["nats://route:${NATS_PASSWORD}@nats-1:6222", "nats://route:${NATS_PASSWORD}@nats-2:6222",
      "nats://route:${NATS_PASSWORD}@nats-3:6222"]

x-portent: &portent
  <<: *confined
  image: ${IMAGE_PORTENT:-portent}
  build: ../..
  networks: [log, front]
  environment:
    PORTENT_TOKEN: ${PORTENT_TOKEN:?set it to a long random string}
    PORTENT_NATS_URL: nats://portent:${NATS_PASSWORD}@nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    PORTENT_NATS_REPLICAS: "3"
  depends_on: [nats-1, nats-2, nats-3]
  mem_limit: 2g
  stop_grace_period: 2m

services:
  nats-1:
    <<: *nats
    command: [--config, /etc/nats.conf, --name, nats-1]
    volumes: ["nats-1:/data", "./nats.conf:/etc/nats.conf:ro"]
  nats-2:
    <<: *nats
    command: [--config, /etc/nats.conf, --name, nats-2]
    volumes: ["nats-2:/data", "./nats.conf:/etc/nats.conf:ro"]
  nats-3:
    <<: *nats
    command: [--config, /etc/nats.conf, --name, nats-3]
    volumes: ["nats-3:/data", "./nats.conf:/etc/nats.conf:ro"]

  portent-1:
    <<: *portent
    volumes: ["portent-1:/data"]
  portent-2:
    <<: *portent
    volumes: ["portent-2:/data"]

  proxy:
    <<: *confined
    image: ${IMAGE_NGINX:-nginx:1.28-alpine}
    entrypoint: [nginx, -e, stderr, -c, /etc/proxy.conf]
    user: "65534:65534"
    networks: [front]
    volumes: ["./nginx.conf:/etc/proxy.conf:ro"]
    tmpfs: ["/tmp:size=512m"]
    ports: ["127.0.0.1:${PORT_PORTENT:-7470}:7470"]
    depends_on: [portent-1, portent-2]

networks:
  front: {}
  log: {internal: true}

# The NATS servers hold the data. The nodes hold only snapshots.
volumes: {nats-1: {}, nats-2: {}, nats-3: {}, portent-1: {}, portent-2: {}}
