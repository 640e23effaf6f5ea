#include "client/commands/daemons/installer.h"

#include <cstdio>

#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// Other software may share the prefix. The C++ library is left out.
constexpr const char* pack_installation = R"sh(
  set -e
  archive=$(mktemp)
  trap 'rm "$archive"' EXIT
  test -e bin/allot
  find bin/allot* lib/allot lib/systemd/system/allot* lib/sysusers.d/allot* lib/tmpfiles.d/allot* \
    share/doc/allot ! -type d ! -name '*.a' 2>/dev/null | tar -czf "$archive" -T -
  base64 "$archive"
)sh";

// Only its last line acts, so a script that is cut short does nothing.
constexpr std::string_view installer_head = R"sh(#!/bin/sh
# Makes this host a node of an allot cluster. Its arguments are those of `allot join`. Keep it secret.
set -eu
umask 022

install_here() {{
  mkdir -p "$prefix"
  new=$(mktemp -d "$prefix/.allot.XXXXXX")
  trap 'rm -rf "$new"' EXIT
  archive | base64 -d | tar -xzf - -C "$new" --no-same-owner --no-same-permissions
  if ! "$new/bin/allot-worker" --version >/dev/null; then
    echo "allot: this build does not run on $(uname -n), so nothing was installed" >&2
    echo "One from scripts/package runs on any Linux with glibc 2.28 and the same kind of cpu." >&2
    exit 1
  fi
  find "$new" -name '*.service' -exec sed -i 's|"/[^"]*/allot-|"/usr/local/bin/allot-|g' {{}} +
  cp -R --remove-destination "$new"/* "$prefix"
}}

# An allot that is here stays as it is, since releases work together.
find_allot() {{
  # The hosts may share the user's own. Another user's might be anything.
  if [ "$prefix" != /usr/local ] && [ -O {0} ] && [ ! -L {0} ]; then allot={0} && return; fi
  for allot in "$prefix/bin/allot" /usr/local/bin/allot /usr/bin/allot; do
    if [ -x "$allot" ]; then return; fi
  done
  install_here
  allot=$prefix/bin/allot
}}

join() {{
  if [ "$(id -u)" = 0 ]; then prefix=/usr/local; else prefix=$HOME/.local; fi
  find_allot
  echo "This host has $("$allot" version) in $allot."
  if [ "$prefix" = /usr/local ] && [ -z "${{ALLOT_DIR-}}" ]; then
    # As the units have it, also where there is no systemd: users' jobs cannot reach a directory in root's home.
    ALLOT_DIR=/var/lib/allot ALLOT_TOKEN={1} "$allot" join "$@"
    ln -sfnT /var/lib/allot /run/allot
  else
    ALLOT_TOKEN={1} "$allot" join "$@"
  fi
}}

archive() {{
  cat <<'END-OF-ARCHIVE'
)sh";

constexpr std::string_view installer_tail = R"sh(END-OF-ARCHIVE
}

join "$@"
)sh";

}  // namespace

Result<> print_installer(const std::string& token) {
  const std::string program = sibling_program("allot");
  print_text(fmt::format(installer_head, shell_quoted(program), shell_quoted(token)));
  std::fflush(stdout);
  const Spawn packing{.arguments = {"sh", "-c", pack_installation}, .directory = parent_of(parent_of(program))};
  if (TRY(Process::start(packing)).wait() != 0) {
    return fail("cannot pack the files under {}", packing.directory);
  }
  print_text(installer_tail);
  return {};
}

}  // namespace allot
