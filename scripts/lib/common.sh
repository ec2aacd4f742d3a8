# Shared by the scripts. Source it; it leaves the working directory alone.
# shellcheck shell=bash disable=SC2034 # The scripts use the variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$(realpath -m "${QUANTLANE_CACHE:-$root/.cache}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
library_packages=(libcli11-dev libeigen3-dev libfmt-dev libhwy-dev libpcre2-dev libssl-dev libutf8proc-dev libxxhash-dev
    nlohmann-json3-dev)

fail() {
    echo "error: $1" >&2
    exit 1
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -y -qq --no-install-recommends "$@"
}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so see to these packages yourself: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    apt_get update
    apt_get install "${missing[@]}"
}

# Usage: configure FOLDER [CMAKE_OPTION...]. FOLDER is relative to the repository.
configure() {
    local folder=$root/$1 first_time=()
    shift
    install_packages g++ cmake ninja-build pkg-config catch2 "${library_packages[@]}"
    # A folder that the user has configured keeps its settings.
    [[ -f $folder/CMakeCache.txt ]] || first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
    cmake -S "$root" -B "$folder" "${first_time[@]}" --log-level=WARNING "$@"
}

# Usage: build FOLDER [TARGET...]
build() {
    local folder=$root/$1
    shift
    cmake --build "$folder" --parallel "$jobs" --target "${@:-all}"
}
