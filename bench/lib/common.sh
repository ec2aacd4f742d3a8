# What the tables share: folders, cached inputs, the two tools and timing.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

bin=${QUANTLANE_BIN:-$root/build/bin}
threads=${THREADS:-$(nproc)}
runs=${RUNS:-7}

mkdir -p "$cache"
in_memory=$(mktemp -d /dev/shm/quantlane-bench.XXXXXX)
on_disk=$(mktemp -d "$cache/bench.XXXXXX")
trap 'rm -rf "$in_memory" "$on_disk"' EXIT

row() {
    printf '| %s ' "$@"
    echo '|'
}

# Usage: heading TITLE NOTE COLUMN... The first column is text, and the rest are numbers.
heading() {
    printf '### %s\n\n%s\n\n' "$1" "$2"
    shift 2
    row "$@"
    row --- "${@:2}" | sed -E 's/\| [^|]+/|---:/2g; s/ //g'
}

# Usage: calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", $2 }"
}

# Usage: keep FILE DESTINATION. The cache never holds half a file under its final name.
keep() {
    mkdir -p "$(dirname "$2")"
    mv "$1" "$on_disk/arriving"
    mv "$on_disk/arriving" "$2"
}

# Runs one of llama.cpp's programs. Its output goes to $log, and is shown only if it fails.
log=$in_memory/log
peer() {
    "$cache/peer/bin/$1" "${@:2}" >"$log" 2>&1 || fail "$1 failed: $(tail "$log")"
}

# llama-perplexity exits with 0 whatever happens, so only its result line tells.
perplexity() {
    peer llama-perplexity -c 512 -t "$threads" "${@:2}"
    grep -q -E "$1" "$log" || fail "llama-perplexity gave no result: $(tail "$log")"
}

# Usage of both: INPUT OUTPUT PRESET THREADS [IMATRIX]
our_quantize() {
    "$bin/quantize" "$1" -o "$2" --type "$3" --threads "$4" ${5:+--imatrix "$5"} --effort "${EFFORT:-normal}" --quiet
}
peer_quantize() {
    peer llama-quantize ${5:+--imatrix "$5"} "$1" "$2" "$3" "$4"
}

# Prints the seconds that a command takes. It starts with no older output* in the two folders, and its text is dropped.
seconds() {
    rm -rf "$in_memory"/output* "$on_disk"/output*
    local start=$EPOCHREALTIME
    "$@" >/dev/null
    calculate '%.4f\n' "$EPOCHREALTIME - $start"
}

peak_mib() {
    command time --format %M --output "$in_memory/peak" "$@" >"$log" 2>&1 || fail "$1 failed: $(tail "$log")"
    calculate %.1f "$(<"$in_memory/peak") / 1024"
}

median() {
    printf '%s\n' "$@" | sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# Usage: race LABEL SECOND_RUNS FIRST_COMMAND... -- SECOND_COMMAND...
# Times the two in turn, and prints a row of their medians and the second's over the first's.
race() {
    local label=$1 second_runs=$2 first=() first_times=() second_times=() run a b
    shift 2
    while [[ $1 != -- ]]; do
        first+=("$1")
        shift
    done
    shift
    for ((run = 0; run < runs; ++run)); do
        first_times+=("$(seconds "${first[@]}")")
        ((run >= second_runs)) || second_times+=("$(seconds "$@")")
    done
    a=$(median "${first_times[@]}")
    b=$(median "${second_times[@]}")
    row "$label" "$(calculate %.3f "$a")" "$(calculate %.3f "$b")" "$(calculate %.2f "$b / $a")"
}

f16_of() { echo "$cache/f16/$1-F16.gguf"; }
imatrix_of() { echo "$cache/imatrix/$1.gguf"; }

# These make the first of the files above, or both, unless an earlier run has.
prepare_f16() {
    if [[ ! -d $cache/peer || ! -d $cache/text || ! -d $cache/models/$1 ]]; then
        QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    fi
    if [[ ! -f $(f16_of "$1") ]]; then
        mkdir -p "$cache/f16"
        our_quantize "$cache/models/$1" "$(f16_of "$1")" F16 "$threads"
    fi
}

prepare_model() {
    prepare_f16 "$1"
    if [[ ! -f $(imatrix_of "$1") ]]; then
        echo "Calibrating $1" >&2
        peer llama-imatrix -m "$(f16_of "$1")" -f "$cache/text/calibration.txt" -c 512 --chunks 32 -t "$threads" \
            -o "$on_disk/imatrix.gguf"
        keep "$on_disk/imatrix.gguf" "$(imatrix_of "$1")"
    fi
}
