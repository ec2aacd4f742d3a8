# Times a command beside its peer or its floor, and judges it. Source it after common.sh.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

quietly() {
    "$@" 2>"$in_memory/errors" || fail "$1 failed: $(tail "$in_memory/errors")"
}

least() {
    printf '%s\n' "$@" | sort -g | sed -n 1p
}

# Prints a command's median seconds, or what the function $statistic makes of them. One that is slow gets fewer runs.
# $before_each, if set, names a function to call first. Usage: sample FEWEST_RUNS COMMAND...
sample() {
    local times=() started=$SECONDS
    while ((${#times[@]} < $1 || (${#times[@]} < 3 * runs && SECONDS - started < 2))); do
        "${before_each:-:}"
        times+=("$(seconds quietly "${@:2}")")
    done
    rm -rf "$in_memory"/output* "$on_disk"/output*
    "${statistic:-median}" "${times[@]}"
}

# Prints a cell: our seconds, and in brackets their ratio to the other's. It is bold if it breaks the rule.
# The other is a `peer`, the `floor` of a job that should be bound by I/O, or a `yardstick` for one that computes.
# Usage: versus KIND OUR_COMMAND... -- OTHER_COMMAND...
versus() {
    local kind=$1 ours=() time other bold=''
    local -A limits=([peer]=1 [floor]=1.5) marks=([yardstick]=' †') other_runs=([peer]=1)
    while shift && [[ $1 != -- ]]; do
        ours+=("$1")
    done
    time=$(sample "${fewest:-3}" "${ours[@]}")
    other=$(sample "${fewest:-${other_runs[$kind]:-3}}" "${@:2}")
    [[ $kind == yardstick ]] || (($(calculate %d "($time <= ${limits[$kind]} * $other)"))) || bold='**'
    echo "$bold$(calculate %.3f "$time") ($(calculate %#.2g "$time / $other" | sed 's/\.$//'))$bold${marks[$kind]:-}"
}

# Usage: versus_row JOB OTHER KIND OUR_COMMAND... -- OTHER_COMMAND...
versus_row() {
    local cell
    cell=$(versus "${@:3}")
    row "$1" "$2" "$cell"
}
