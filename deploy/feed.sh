#!/bin/sh
# Usage: feed.sh URL TOKEN_FILE
# Stands in for your own pipeline: once a second, it posts events, on/off sensors and numbers, each to its own stream.
set -u
trap 'exit 0' TERM INT
url=$1
read -r token <"$2"

# The token goes through a pipe, as others can see a command line.
post() {
  printf 'Authorization: Bearer %s' "$token" |
    curl --silent --show-error --fail --max-time 30 --output /dev/null --header @- --data-binary "$2" "$url/v1/streams/$1"
}

step=0
while true; do
  step=$((step + 1))
  ship=ship$step berth=berth$((step % 3))
  post harbour/percepts "(arrive $ship) (moor+ $ship $berth) (unload $ship) (moor- $ship $berth) (leave $ship)"
  post hall/vectors '{"on": ["door"]} {"on": ["door", "lamp"]} {"on": ["lamp"]} {"on": []}'
  post tank/frames "$(for part in 0 1 2 3 4; do echo "{\"values\": {\"level\": $(((5 * step + part) % 40))}}"; done)"
  sleep 1
done
