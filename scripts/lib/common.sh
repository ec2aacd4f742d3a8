# Shared by the scripts. Source it; it leaves the working directory alone.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so see to these packages yourself: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Usage: configure FOLDER [CMAKE_OPTION...]. FOLDER is relative to the repository.
configure() {
    local folder=$root/$1 first_time=()
    shift
    install_packages g++ cmake ninja-build pkg-config \
        catch2 libcli11-dev libeigen3-dev libfmt-dev libhwy-dev libpcre2-dev libssl-dev libutf8proc-dev libxxhash-dev \
        nlohmann-json3-dev
    # A folder that the user has configured keeps its settings.
    [[ -f $folder/CMakeCache.txt ]] || first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
    cmake -S "$root" -B "$folder" "${first_time[@]}" --log-level=WARNING "$@"
}

# Usage: build FOLDER [TARGET...]
build() {
    local folder=$root/$1
    shift
    cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}
