#compdef allot
# allot answers from its own tables of commands and options.

local answer
local -a offers
if answer=$(allot complete "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
  offers=(${(f)answer})
  offers=("${(@)offers//:/\\:}")
  offers=("${(@)offers/$'\t'/:}")
  _describe allot offers
else
  _files
fi
