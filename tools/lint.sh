#!/usr/bin/env bash
# Runs every formatter and linter, on the whole tree or on part of it.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

checks=(format shell proto includes python go tidy)

usage() {
  cat <<END
Usage: tools/lint.sh [--fix] [--only CHECK]... [FILE | FOLDER]...

  --fix          reformat, instead of complaining about the format
  --only CHECK   one of: ${checks[*]}

SMGATE_JOBS sets how many clang-tidy runs go at once, and SMGATE_TIDY_LAUNCHER is a command to put
before each, such as nice.
END
}

# Sets `chosen` to the files whose paths match the regular expression. False if there are none.
choose() {
  mapfile -t chosen < <(printf '%s\n' "${files[@]}" | grep -E "$1")
  ((${#chosen[@]} > 0))
}

chosen_folders() { dirname "${chosen[@]}" | sort -u; }

check_format() {
  choose '\.(cc|h)$' || return 0
  if $fix; then
    clang-format-19 -i "${chosen[@]}"
  else
    clang-format-19 --dry-run --Werror "${chosen[@]}"
  fi
}

check_shell() {
  choose '\.sh$|^\.ci/run$' || return 0
  shellcheck --external-sources "${chosen[@]}"
}

check_proto() {
  choose '^proto/' || return 0
  if $fix; then buf format --write proto; else buf format --diff --exit-code proto; fi
  buf lint proto
}

check_includes() {
  choose '\.(cc|h)$|^tools/ci/includes' || return 0
  report=$(python3 -B tools/ci/includes_test.py 2>&1) || die "$report"
  python3 -B tools/ci/includes.py "${chosen[@]}"
}

check_python() {
  choose '\.py$' || return 0
  export RUFF_NO_CACHE=true
  if $fix; then ruff format --quiet "${chosen[@]}"; else ruff format --diff --quiet "${chosen[@]}"; fi
  ruff check --quiet "${chosen[@]}"
  for folder in $(chosen_folders); do
    mypy --strict --no-error-summary --cache-dir "$cache/mypy" "$folder"/*.py
  done
}

check_go() {
  choose '\.go$' || return 0
  tools/setup.sh go
  use_recent_go
  if $fix; then gofmt -w "${chosen[@]}"; fi
  changes=$(gofmt -d "${chosen[@]}" 2>&1) || true
  [[ -z $changes ]] || die "$changes"
  for folder in $(chosen_folders); do (cd "$folder" && go vet .); done
}

check_tidy() {
  choose '\.(cc|h)$' || return 0
  tools/setup.sh build test
  [[ -f build/build.ninja ]] || configure release
  ninja -C build --quiet build.ninja >/dev/null
  ninja -C build -t targets all | sed -n 's/^\(generated\/.*\.h\): .*/\1/p' |
    xargs -r ninja -C build -j1 >/dev/null
  python3 -B tools/ci/tidy.py --cache "$cache/tidy" --jobs "$(job_count)" "${chosen[@]}"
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
