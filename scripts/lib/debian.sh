# Gets Debian packages, and leaves the machine's own packages alone. Source it after common.sh.
# shellcheck shell=bash

# Runs apt-get with package lists of its own, in STATE, from this machine's mirror.
# Usage: private_apt STATE deb|deb-src ARCHITECTURE ARGUMENT...
private_apt() {
    local state=$1 kind=$2 mirror release
    local options=(-qq -o "Dir::State=$state" -o "Dir::Cache=$state" -o Dir::State::status=/dev/null
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "APT::Architecture=$3" -o "APT::Architectures=$3" -o "APT::Sandbox::User=$(id -un)")
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt fills it in.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" 'Component: main' | sed -n 1p)
    mkdir -p "$state/lists/partial"
    echo "$kind ${mirror:?run apt-get update first} $release main" >"$state/sources.list"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" "${@:4}"
}

# Usage: unpack_packages FOLDER ARCHITECTURE PACKAGE...
unpack_packages() (
    downloads=$(mktemp -d)
    trap 'rm -rf "$downloads"' EXIT
    cd "$downloads" || exit
    private_apt "$downloads/apt" deb "$2" download "${@:3}"
    mkdir -p "$1"
    for package in *.deb; do
        dpkg-deb --extract "$package" "$1"
    done
)

# Each package's source gets a folder NAME-VERSION. Usage: unpack_sources FOLDER PACKAGE...
unpack_sources() (
    mkdir -p "$1"
    cd "$1" || exit
    private_apt "$1/apt" deb-src "$(dpkg --print-architecture)" source "${@:2}" >&2
)
