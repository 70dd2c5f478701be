#!/bin/sh
# Each kind of input with curl, against a running service: examples/tour.sh [ADDRESS]
set -eu
streams="http://${1:-localhost:7470}/v1/streams"
call() { path=$1 && shift && curl --silent --show-error --fail-with-body "$streams/$path" "$@"; }

echo "Events: a second fox is expected to leave as the first did."
call 'tour-fox/percepts?top=1' -d '
  (loc+ Ed road)
  (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road)
  (loc+ Fox2 road) (goE Fox2 east)'

echo "Sensors: the lamp follows the door."
for _ in $(seq 20); do
  echo '{"on": ["door"]} {"on": ["door", "lamp"]} {"on": ["lamp"]} {"on": []}'
done | call 'tour-hall/vectors?top=1' --data-binary @-

echo "Numbers: a tank that fills by 2 a second, three seconds from now."
for second in $(seq 100); do
  echo "{\"time\": $second, \"values\": {\"level\": $((2 * second))}}"
done | call tour-tank/frames --data-binary @- --output /dev/null
call 'tour-tank/projection?horizon=3'
