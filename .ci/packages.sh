# shellcheck shell=bash disable=SC2034 # the lists are read by ./dev
# The Debian and Ubuntu packages that the project needs. An entry is PACKAGE[|ALTERNATIVE][:PROGRAM]. If it names a
# program and that is on the PATH, the package is not needed.

build_packages=(
  g++:g++ clang:clang cmake:cmake ninja-build:ninja ccache:ccache libbpf-dev libelf-dev
  libcapstone-dev libcli11-dev libdeflate-dev libdwarf-dev libfmt-dev libiberty-dev liblzma-dev libminizip-dev
  libncurses-dev libprotozero-dev libre2-dev libspdlog-dev libutfcpp-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
)
windows_packages=(g++-mingw-w64-x86-64-posix libz-mingw-w64-dev dpkg-dev:dpkg-source make:make python3-six unicode-data)
package_packages=(g++-aarch64-linux-gnu zip:zip "${windows_packages[@]}")
test_packages=('libcatch2-dev|catch2' binutils:readelf make:make tmux:tmux)
lint_packages=(clang-format:clang-format openjdk-17-jdk-headless shellcheck:shellcheck pyflakes3:pyflakes3 golang-go:go rustc:rustc git:git libdw-dev)
perf_package='linux-perf|linux-tools-generic:perf'
heavy_packages=(
  "$perf_package" clang:clang++ lld:ld.lld llvm:llvm-symbolizer mold:mold musl-tools:musl-gcc libc6-dbg
  python3 redis-server:redis-server redis-tools:redis-benchmark debuginfod:debuginfod dwz:dwz xz-utils:xz
  chromium:chromium firefox-esr:firefox-esr mono-runtime:mono mono-runtime-boehm:mono-boehm mono-mcs:mcs openjdk-17-jdk-headless
  python3-greenlet uwsgi-core uwsgi-plugin-python3 gunicorn:gunicorn python3-flask strace:strace cmark-gfm:cmark-gfm
  ruby3.1 php8.2-cli php8.2-dev php8.2-fpm php8.2-opcache php-excimer dokuwiki
  postgresql nginx-light wrk:wrk curl:curl jq:jq systemd:systemd-analyze
  libpython3.11 wine:wine wine64 qemu-system-arm:qemu-system-aarch64 cpio:cpio man-db:man zsh:zsh fish:fish "${package_packages[@]}"
)

is_present() {
  local names=${1%%:*} name
  if [[ $1 == *:* ]]; then
    command -v "${1##*:}" >/dev/null
    return
  fi
  for name in ${names//|/ }; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]]; then return 0; fi
  done
  return 1
}

# The first of an entry's packages that this release has.
package_of() {
  local names=${1%%:*} name
  for name in ${names//|/ }; do
    if [[ $(LC_ALL=C apt-cache policy "$name") == *"Candidate: "[0-9]* ]]; then break; fi
  done
  echo "$name"
}

install_missing() {
  local entry missing=() packages=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for entry in "$@"; do is_present "$entry" || missing+=("$entry"); done
  if ((${#missing[@]} == 0)); then return; fi
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. If the next step fails, install the equivalents of: ${missing[*]%%[|:]*}" >&2
    return
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]%%[|:]*}" >&2
      return 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  echo "Installing ${missing[*]%%[|:]*}"
  "${as_root[@]}" apt-get update -qq
  for entry in "${missing[@]}"; do packages+=("$(package_of "$entry")"); done
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${packages[@]}" >/dev/null
}

# The page's linters, and what drives the browser.
install_node_packages() {
  install_missing nodejs:node npm:npm
  if ! cmp -s tests/package-lock.json tests/node_modules/.installed; then
    npm ci --prefix tests --no-audit --no-fund --ignore-scripts --loglevel=error
    cp tests/package-lock.json tests/node_modules/.installed
  fi
}

# Programs that Debian lacks come from conda-forge, into a folder that ./dev puts on the PATH.
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/sampler
conda_tools=$downloads/tools

# from_conda FOLDER PACKAGE...: each has a folder of its own, where the tests look for it.
from_conda() {
  local package is_whole=1
  for package in "${@:2}"; do compgen -G "$downloads/$1/conda-meta/${package%%=*}-[0-9]*" >/dev/null || is_whole=0; done
  if ((is_whole)) && [[ -d $downloads/$1/bin ]]; then return; fi
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$downloads/$1" -c conda-forge "${@:2}" >/dev/null
    mkdir -p "$downloads/$1/bin"
  else
    echo "Some tests and checks need ${*:2} from conda-forge in $downloads/$1, or micromamba to fetch it." >&2
  fi
}

# Before version 22, clang-tidy spends most of its time in system headers.
install_linters() {
  install_missing "${lint_packages[@]}"
  install_node_packages
  from_conda clang-tidy clang-tools=22.1 clang-22=22.1
  from_conda node-24 nodejs=24
  from_conda php-8.5 php=8.5
}

install_runtimes() {
  from_conda dotnet-6 dotnet-sdk=6
  from_conda dotnet-8 dotnet-sdk=8
  from_conda dotnet-9 dotnet-sdk=9
  from_conda dotnet-10 dotnet-sdk=10
  from_conda aspnet-8 dotnet-aspnetcore=8
  from_conda aspnet-10 dotnet-aspnetcore=10
  local version
  for version in 8 11 21 25; do from_conda "java-$version" "openjdk=$version"; done
  for version in 22 24; do from_conda "node-$version" "nodejs=$version"; done
  for version in 3.8 3.9 3.10 3.12 3.13; do from_conda "python-$version" "python=$version" greenlet; done
  for version in 3.14 3.14t; do from_conda "python-$version" "python=${version%t}=*_cp${version/./}" greenlet; done
  # These have no greenlet.
  for version in 3.13t 3.15; do from_conda "python-$version" "python=${version%t}=*_cp${version/./}"; done
  for version in 3.2 3.3 3.4 4.0; do from_conda "ruby-$version" "ruby=$version"; done
  for version in 8.1 8.5; do from_conda "php-$version" "php=$version"; done
  from_conda go-1.26 go-nocgo=1.26
  from_conda py-spy py-spy
}
