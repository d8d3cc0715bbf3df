# shellcheck shell=bash
# Completion for phaseprof. Subcommands, flags and their choices are read from its --help.

_phaseprof_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_phaseprof_offer_paths() {
  compopt -o filenames 2>/dev/null
  _phaseprof_offer "$@"
}

# _phaseprof_value HELP FLAG: prints what FLAG takes, such as FILE; nothing if it takes no value.
_phaseprof_value() {
  local line pattern='^  (-[^ ]+) ([^ ]+)'
  while IFS= read -r line; do
    if [[ $line =~ $pattern && ,${BASH_REMATCH[1]}, == *,"$2",* ]]; then
      echo "${BASH_REMATCH[2]}"
      return
    fi
  done <<<"$1"
}

_phaseprof() {
  local program=${1/#\~\//$HOME/} current=$2 subcommand=${COMP_WORDS[1]}
  local help word i value='' positionals=0 dashes='' choices='[{]([^}]+)[}]'
  COMPREPLY=()

  if ((COMP_CWORD == 1)); then
    help=$("$program" --help 2>/dev/null)
    if [[ $current != -* ]]; then
      _phaseprof_offer -W "$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z][^ ]*\).*/\1/p' <<<"$help")" -- "$current"
      return
    fi
  else
    help=$("$program" "$subcommand" --help 2>/dev/null)
  fi

  # Bash makes words of the = in --flag=value, and of the : and = in BINARY:SYMBOL=NAME.
  for ((i = 2; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word =~ ^[:=]+$ ]]; then
      value=${value:-TEXT}
    elif [[ $value ]]; then
      value=''
    elif [[ ! $dashes && $word == -- ]]; then
      dashes=1
    elif [[ ! $dashes && $word == -* ]]; then
      value=$(_phaseprof_value "$help" "$word")
    elif [[ $subcommand == record ]]; then
      # The rest is the recorded command's own line.
      if declare -F _command_offset >/dev/null; then
        _command_offset "$i"
      else
        _phaseprof_offer_paths -f -- "$current"
      fi
      return
    else
      ((++positionals))
    fi
  done

  if [[ ! $value && ! $dashes && $current == -* ]]; then
    _phaseprof_offer -W "$(sed -n 's/^  \(-[^ ]*\).*/\1/p' <<<"$help" | tr , ' ')" -- "$current"
    return
  fi
  if [[ ! $value ]]; then
    value=$(sed -n '/^Positionals:/,/^$/s/^  \([a-z][^ ]* [^ ]*\).*/\1/p' <<<"$help" |
      sed -n "$((positionals + 1))p")
  fi
  if [[ $value =~ $choices ]]; then
    _phaseprof_offer -W "${BASH_REMATCH[1]//,/ }" -- "$current"
    return
  fi
  case $value in
  FILE* | file\ *) _phaseprof_offer_paths -f -- "$current" ;;
  DIR* | PATH*) _phaseprof_offer_paths -d -- "$current" ;;
  PID*) _phaseprof_offer -W "$(cd /proc && compgen -G '[0-9]*')" -- "$current" ;;
  command\ *) _phaseprof_offer_paths -c -- "$current" ;;
  binary\ *) _phaseprof_offer_paths -c -f -- "$current" ;;
  esac
}

complete -F _phaseprof phaseprof
