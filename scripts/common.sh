# Sourced by the other scripts, from the project's root.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/allot

# debian_release: 12, 13 and so on; nothing on another system.
debian_release() {
  # shellcheck source=/dev/null
  (source /etc/os-release && [[ $ID == debian ]] && echo "${VERSION_ID:-}") 2>/dev/null || true
}

has_debian_libraries() {
  [[ $(debian_release) =~ ^1[23]$ ]]
}

# From here on, this shell builds with conda-forge's compiler and libraries.
use_conda() {
  local prefix
  prefix=$(scripts/conda-environment build) || exit
  unset CFLAGS CPPFLAGS CXXFLAGS LDFLAGS  # those of an environment that the user has activated
  export PATH=$prefix/bin:$PATH CXX=$prefix/bin/g++ CMAKE_PREFIX_PATH=$prefix
  export PKG_CONFIG=$prefix/bin/pkgconf PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
  export ALLOT_PYTHON=$prefix/bin/python3
}

# get_dependencies PURPOSE...: from Debian 12 or 13, and otherwise, or with ALLOT_CONDA=1, from conda-forge.
get_dependencies() {
  if has_debian_libraries && [[ -z ${ALLOT_CONDA:-} ]]; then scripts/install-packages "$@"; else use_conda; fi
}

# build_directory PRESET
build_directory() {
  if [[ $1 == release ]]; then echo "$PWD/build"; else echo "$PWD/build/$1"; fi
}

# configure PRESET [CMAKE_OPTION...]: speaks only if something is wrong.
configure() {
  [[ ! $1 =~ ^(asan|tsan|fuzz)$ ]] || scripts/install-packages sanitizers
  cmake --preset "$@" >/dev/null
}

# compile PRESET [CMAKE_OPTION...]
compile() {
  cmake --build "$(build_directory "$1")" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${@:2}"
}

# virtualenv NAME REQUIREMENTS_FILE...: prints the path of a virtual environment that meets the requirements.
virtualenv() {
  local path=$cache/venv/$1 file
  shift
  mkdir -p "$cache/venv"
  (
    flock 9
    [[ -x $path/bin/pip ]] || "${ALLOT_PYTHON:-/usr/bin/python3}" -m venv "$path" || exit
    for file; do
      cmp -s "$file" "$path/${file##*/}" && continue
      echo "Installing the Python packages of $file" >&2
      "$path/bin/pip" install --quiet --disable-pip-version-check --requirement "$file" >&2 || exit
      cp "$file" "$path/"
    done
  ) 9>"$path.lock" && echo "$path"
}
