# The time and memory that it takes to refuse a file past each limit of docs/limits.md.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Usage: refused FOLDER MESSAGE PROGRAM ARGUMENT...
refused() (
    cd "$1" || exit
    if command time --format %M --output "$in_memory/peak" "$bin/$3" "${@:4}" >"$log" 2>&1 </dev/null ||
        ! grep -qF "$2" "$log"; then
        fail "$3 did not refuse with '$2': $(tail "$log")"
    fi
)

refusals_table() {
    local fields times run
    mkdir "$in_memory/refusals"
    (cd "$in_memory/refusals" && "$bin/write_past_limits" >list)
    heading Refusals "Files in memory." "Past the limit on" Seconds "Peak resident, MiB"
    while IFS=$'\t' read -ra fields; do
        times=()
        for ((run = 0; run < runs; ++run)); do
            times+=("$(seconds refused "${fields[0]}" "${fields[@]:2}")")
        done
        row "${fields[1]}, in ${fields[3]}" "$(calculate %.2f "$(median "${times[@]}")")" \
            "$(calculate %.0f "$(tail -n 1 "$in_memory/peak") / 1024")"
    done <"$in_memory/refusals/list"
    rm -r "$in_memory/refusals"
}
