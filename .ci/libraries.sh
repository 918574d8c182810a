# shellcheck shell=bash
# What the scripts share that make libraries for another system, from the distribution's own packages.

# begin PREFIX: ends the script if it has filled that folder already, and else moves into an empty PREFIX/work.
begin() {
  prefix=$1
  recipe=$(cat "$0" "${BASH_SOURCE[0]}" | sha256sum)
  if [[ -f $prefix/recipe && $(<"$prefix/recipe") == "$recipe" ]]; then exit 0; fi
  echo "Making libraries in $prefix"
  rm -rf "$prefix"
  mkdir -p "$prefix"/{include,lib,work/lists/partial}
  cd "$prefix/work" || exit
}

finish() {
  cd "$prefix" && rm -rf work
  echo "$recipe" >recipe
}

# fetch KIND ARCHITECTURE PACKAGE...: KIND is `source` or `download`. Apt gets lists of its own, so that this needs no
# root, no `deb-src` line and no foreign architecture on the system. `release` may name another than its own.
fetch() {
  local line=deb
  if [[ $1 == source ]]; then line=deb-src; fi
  apt-get indextargets --format "$line \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" 'Created-By: Packages' \
    "Origin: $(dpkg-vendor --query vendor)" | sort -u >sources.list
  if [[ -n ${release:-} ]]; then sed -i -E "s/^(\S+ \S+) [a-z]+/\1 $release/" sources.list; fi
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD"
    -o "APT::Sandbox::User=$(id -un)" -o "APT::Architecture=$2" -o "APT::Architectures=$2")
  "${apt[@]}" update
  # Mirrors of the security suite list some files that only the main one has.
  sed '/-security/d' sources.list >main.list
  local name
  for name in "${@:3}"; do
    # Its name holds a version.
    if [[ $name == linux-image-* ]]; then
      name=$(apt-cache "${apt[@]:2}" depends "$name" | awk '/Depends: linux-image/ { print $2 }')
    fi
    { "${apt[@]}" "$1" "$name" || "${apt[@]}" -o "Dir::Etc::SourceList=$PWD/main.list" "$1" "$name"; } >fetch.log 2>&1 ||
      { cat fetch.log >&2 && exit 1; }
  done
}

# unpack FOLDER PACKAGE...: those for arm64.
unpack() {
  local package
  fetch download arm64 "${@:2}"
  for package in *.deb; do dpkg-deb -x "$package" "$1"; done
  rm ./*.deb
}

folder_of() { echo "$PWD/$1"-*/; }

# archive NAME COMPILER FLAGS FILE...
archive() {
  mkdir "objects-$1"
  # shellcheck disable=SC2086 # the flags are several words
  (cd "objects-$1" && printf '%s\n' "${@:4}" | xargs -P "$(nproc)" -n 1 "$2" -O2 -w -ffunction-sections $3 -c)
  "$("$2" -print-prog-name=ar)" rcs "$prefix/lib/lib$1.a" "objects-$1"/*.o
}

# These are the same for every system.
link_headers() {
  local name
  for name in CLI fmt nlohmann protozero spdlog utf8cpp; do ln -s "/usr/include/$name" "$prefix/include/"; done
}
