# shellcheck shell=bash
# Checks of an installed smgate. They need only what a bare Debian has. Source it.

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# expect WHAT ACTUAL WANTED
expect() {
  [[ $2 == "$3" ]] || fail "$1: got '$2', not '$3'"
  echo "ok: $1"
}

# expect_in WHAT TEXT PART
expect_in() {
  [[ $2 == *"$3"* ]] || fail "$1: there is no '$3' in: $2"
  echo "ok: $1"
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "Waited in vain for $1."
    sleep 0.2
  done
}

check_demo() {
  local report
  report=$(smgate demo --json) || fail "smgate demo: $report"
  [[ $report =~ \"delivered\":\ *[1-9] && $report =~ \"lost\":\ *0 ]] || fail "smgate demo: $report"
  echo "ok: smgate demo"
}

# leave_mail DATA: makes Alice and Bob in this folder, and leaves Bob a message.
leave_mail() {
  smgate tenant create acme --data "$1"
  for user in alice bob; do smgate user add acme "$user" --data "$1" | smgate enrol "$user"; done
  smgate send --as alice --to bob '你好, Bob'
}

collect_mail() { expect "$1" "$(smgate recv --as bob --count 1 --timeout 120 --raw)" '你好, Bob'; }
