# shellcheck shell=bash
# Completion for bash. The program itself says what may come next.

_smgate() {
  local typed=${COMP_LINE:0:COMP_POINT} words answer
  # Not COMP_WORDS, which is also split at = and :. The added x keeps an empty last word.
  # shellcheck disable=SC2162  # A backslash is to quote, as it will in the command.
  read -a words <<<"${typed}x"
  words[-1]=${words[-1]%x}
  mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]:-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    words)
      unset 'answer[0]'
      COMPREPLY=("${answer[@]%%$'\t'*}")
      ;;
  esac
}

complete -F _smgate smgate
