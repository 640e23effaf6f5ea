# allot answers from its own tables of commands and options.

function __allot_offers
    set -l typed (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    allot complete $typed[2..] "$current" 2>/dev/null; or __fish_complete_path "$current"
end

complete --command allot --no-files --arguments '(__allot_offers)'
