# allot answers from its own tables of commands and options.
# shellcheck shell=bash

_allot() {
  local offers
  COMPREPLY=()
  offers=$(allot complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null) || compopt -o default
  [[ -z $offers ]] || mapfile -t COMPREPLY < <(cut -f1 <<<"$offers")
}

complete -F _allot allot
