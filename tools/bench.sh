#!/usr/bin/env bash
# Installs the peers, builds the benchmarks, and prints the tables of docs/performance.md and
# docs/cluster.md. See tools/bench.sh --help.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

peers=$root/build/peers
report=(python3 -B "$root/tools/bench/report.py")
crypto_mb=(ipp-crypto-static==2026.2.0 ipp-crypto-include==2026.2.0)
nats=github.com/nats-io/nats-server/v2@v2.15.3

install_crypto_mb() {
  grep -qw avx512ifma /proc/cpuinfo && [[ ! -e $peers/lib/libcrypto_mb.a ]] || return 0
  say "Installing with pip, into $peers: ${crypto_mb[*]}"
  python3 -m venv "$peers"
  "$peers/bin/pip" install --quiet --disable-pip-version-check --no-deps "${crypto_mb[@]}" >&2
}

"$root/tools/setup.sh" build go bench
# Help, or a mistake in the arguments, should not wait for a build.
"${report[@]}" --check-arguments "$@" || exit
[[ " $* " != *" --help "* && " $* " != *" -h "* ]] || exit 0

mkdir -p "$peers"
install_crypto_mb
use_recent_go
go build -C "$root/tools/bench/go" -buildvcs=false -o "$peers/" ./...
GOBIN=$peers go install "$nats"
targets=(smgate smgate-bench)
if [[ " $* " == *" cluster "* ]]; then
  "$root/tools/setup.sh" test cluster
  targets+=(failover_test kvrocks_servers)
fi
configure release
cmake --build "$root/build" --target "${targets[@]}" --parallel "$(job_count)" >&2
"${report[@]}" "$@"
