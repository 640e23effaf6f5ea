# Sourced by the other scripts, from the project's root.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/allot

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
    [[ -x $path/bin/pip ]] || /usr/bin/python3 -m venv "$path" || exit
    for file; do
      cmp -s "$file" "$path/${file##*/}" && continue
      echo "Installing the Python packages of $file" >&2
      "$path/bin/pip" install --quiet --disable-pip-version-check --requirement "$file" >&2 || exit
      cp "$file" "$path/"
    done
  ) 9>"$path.lock" && echo "$path"
}
