#!/usr/bin/env bash
# Runs configs/cluster/ on this machine until it is stopped: a Kvrocks primary, two replicas and
# three Sentinels. It writes the settings of two gateways, DIR/a.toml and DIR/b.toml.
#   tools/cluster.sh DIR [PORT]      Kvrocks at PORT (6666) and the next two, Sentinels ten higher
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

port=${2:-6666}
[[ $# == [12] && $1 != -* && $port =~ ^[1-9][0-9]*$ ]] || die "Usage: tools/cluster.sh DIR [PORT]"
"$root/tools/setup.sh" cluster
example=$root/configs/cluster
mkdir -p "$1"
cd "$1"

# shellcheck disable=SC2046  # One word for each process.
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT

# run NAME LINE PROGRAM...: starts it, and waits for that line in its log.
run() {
  local name=$1 line=$2
  shift 2
  "$@" &>"$name.log" &
  echo $! >"$name.pid"
  for _ in {1..300}; do
    if grep -qs "$line" "$name.log"; then return; fi
    kill -0 $! 2>/dev/null || break
    sleep 0.1
  done
  die "$name did not start: $(tail -n 3 "$name.log")"
}

# The servers keep their roles in their settings, so those of an earlier run stay.
for i in 0 1 2; do
  if [[ ! -e kvrocks$i.conf ]]; then
    sed "s|^port .*|port $((port + i))|; s|^dir .*|dir \"$PWD/kvrocks$i\"|" \
      "$example/kvrocks.conf" >"kvrocks$i.conf"
    ((i == 0)) || echo "slaveof 127.0.0.1 $port" >>"kvrocks$i.conf"
    sed "s|^port .*|port $((port + 10 + i))|; s| 6666 | $port |" \
      "$example/sentinel.conf" >"sentinel$i.conf"
  fi
  run "kvrocks$i" 'Ready to accept' "$cache/cluster/bin/kvrocks" -c "kvrocks$i.conf"
done
for i in 0 1 2; do
  run "sentinel$i" '+monitor' "$cache/cluster/bin/redis-sentinel" "sentinel$i.conf"
done

sed "s|26379|$((port + 10))|; s|26380|$((port + 11))|; s|26381|$((port + 12))|; s|smgate-data|a|" \
  "$example/smgate.toml" >a.toml
sed 's|:7443|:7453|; s|:7444|:7454|; s|^data = .*|data = "b"|' a.toml >b.toml
say "Running. Start a gateway, and then the other:"
say "  build/smgate serve --config $PWD/a.toml"
say "  build/smgate serve --config $PWD/b.toml"
wait
