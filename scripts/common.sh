# Settings, package lists and functions shared by ./run, .ci/run and the scripts beside this file.
# shellcheck shell=bash disable=SC2034

export CXX=${CXX:-g++}
export WEFT_BUILD_DIR=${WEFT_BUILD_DIR:-build}
export WEFT_JOBS=${WEFT_JOBS:-$(nproc)}

library_packages=(g++ libfmt-dev liburing-dev)
meson_packages=("${library_packages[@]}" meson ninja-build pkgconf python3)
test_packages=("${meson_packages[@]}" catch2 gdb libssl-dev relacy-dev socat)
test_packages+=(curl libboost-dev nginx openssl redis-tools wrk) # For the samples.
lint_packages=("${test_packages[@]}" clang-format-19 clang-tidy-19 flake8 git mypy shellcheck
  python3-typeshed)
lint_packages+=(libasio-dev libtbb-dev python3-numpy python3-rich) # For perf/.
packaging_packages=("${meson_packages[@]}" clang-19 cmake git libssl-dev xz-utils)

# Installs those of the given Debian packages that are missing. Other systems get their names.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable source fails the update, though the packages may come from another.
  "${apt[@]}" update || true
  "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}" >&2
}

# Prints the files of the project, committed or not, one to a line.
project_files() {
  local file
  git ls-files --cached --others --exclude-standard | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}
