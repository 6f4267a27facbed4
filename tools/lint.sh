#!/usr/bin/env bash
# Runs every formatter and linter, on the whole tree or on part of it.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

checks=(format shell proto includes python go alerts tidy)

usage() {
  cat <<END
Usage: tools/lint.sh [--fix] [--only CHECK]... [FILE | FOLDER]...

  --fix          reformat, instead of complaining about the format
  --only CHECK   one of: ${checks[*]}

SMGATE_JOBS sets how many clang-tidy runs go at once, and SMGATE_TIDY_LAUNCHER is a command to put
before each, such as nice.
END
}

# Sets `chosen` to the files whose paths match the Perl regular expression. False if none does.
choose() {
  mapfile -t chosen < <(printf '%s\n' "${files[@]}" | grep -P "$1")
  ((${#chosen[@]} > 0))
}

# Prints the nearest folder above each chosen file that holds the named file, each folder once.
chosen_projects() {
  local folder
  for folder in $(dirname "${chosen[@]}"); do
    until [[ -e $folder/$1 || $folder == . ]]; do folder=$(dirname "$folder"); done
    echo "$folder"
  done | sort -u
}

self_test() { report=$(python3 -B "tools/ci/$1_test.py" 2>&1) || die "$report"; }

check_format() {
  choose '\.(cc|cu|h)$' || return 0
  if $fix; then
    clang-format-19 -i "${chosen[@]}"
  else
    clang-format-19 --dry-run --Werror "${chosen[@]}"
  fi
}

check_shell() {
  choose '\.(sh|bash)$|^\.ci/run$|/(postinst|prerm|postrm)$' || return 0
  shellcheck --external-sources "${chosen[@]}"
}

check_proto() {
  choose '^proto/|^tests/frozen/api' || return 0
  if $fix; then buf format --write proto; else buf format --diff --exit-code proto; fi
  buf lint proto
  buf breaking proto --against tests/frozen/api-v1.binpb.gz
}

check_includes() {
  choose '\.(cc|cu|h)$|^tools/ci/includes' || return 0
  self_test includes
  python3 -B tools/ci/includes.py "${chosen[@]}"
}

check_python() {
  choose '\.py$' || return 0
  export RUFF_NO_CACHE=true
  if $fix; then ruff format --quiet "${chosen[@]}"; else ruff format --diff --quiet "${chosen[@]}"; fi
  ruff check --quiet "${chosen[@]}"
  # Tests need no type annotations.
  choose '^(?!(.*/)?tests/|.*_test\.py$).*\.py$' || return 0
  local sources=("${chosen[@]}")
  for folder in $(dirname "${sources[@]}" | sort -u); do
    mapfile -t chosen < <(printf '%s\n' "${sources[@]}" | grep -xE "$folder/[^/]+")
    mypy --strict --no-error-summary --cache-dir "$cache/mypy" "${chosen[@]}"
  done
}

check_go() {
  choose '\.go$' || return 0
  tools/setup.sh go
  use_recent_go
  if $fix; then gofmt -w "${chosen[@]}"; fi
  changes=$(gofmt -d "${chosen[@]}" 2>&1) || true
  [[ -z $changes ]] || die "$changes"
  for module in $(chosen_projects go.mod); do (cd "$module" && go vet ./...); done
}

check_alerts() {
  choose 'alerts(_test)?\.yml$' || return 0
  tools/setup.sh alerts
  report=$(PATH=$PATH:$cache promtool test rules tests/gateway/telemetry/alerts_test.yml 2>&1) ||
    die "$report"
}

check_tidy() {
  if choose '^tools/ci/tidy|^\.clang-tidy$'; then self_test tidy; fi
  choose '\.(cc|h)$' || return 0
  tools/setup.sh build test
  # Only the release build compiles everything, but another that is here will do for a few files.
  local build=build
  if ((${#paths[@]} > 0)) && [[ ! -f build/build.ninja && -f build-dev/build.ninja ]]; then
    build='build-dev'
  fi
  [[ -f $build/build.ninja ]] || configure release
  ninja -C $build --quiet build.ninja >/dev/null
  ninja -C $build -t targets all | sed -n 's/^\(generated\/.*\.h\): .*/\1/p' |
    xargs -r ninja -C $build -j1 >/dev/null
  python3 -B tools/ci/tidy.py --build $build --cache "$cache/tidy" --jobs "$(job_count)" \
    "${chosen[@]}"
}

fix=false
only=()
paths=()
while (($#)); do
  case $1 in
    --fix) fix=true ;;
    --only)
      shift
      [[ " ${checks[*]} " == *" ${1:-} "* ]] || die "--only takes one of: ${checks[*]}"
      only+=("$1")
      ;;
    -h | --help) usage && exit ;;
    *)
      [[ -e $1 ]] || die "There is no file or option '$1'."$'\n'"$(usage)"
      paths+=("$(realpath -- "$1")")
      ;;
  esac
  shift
done
((${#only[@]} == 0)) || checks=("${only[@]}")

cd "$root"
tools/setup.sh lint
PATH=$linters/bin:$PATH
# New files count and deleted ones do not, whether or not Git has been told.
listed=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard -- "${paths[@]}")
files=()
while IFS= read -r file; do
  if [[ -f $file ]]; then files+=("$file"); fi
done <<<"$listed"
((${#files[@]} > 0)) || die "There is nothing there to lint."

failed=()
for check in "${checks[@]}"; do
  # Not `check || ...`, which would turn errexit off inside the check.
  set +e
  (
    set -e
    "check_$check"
  )
  status=$?
  set -e
  ((status == 0)) || failed+=("$check")
done
((${#failed[@]} == 0)) || die "Lint failed: ${failed[*]}"
