# Times a command beside its peer or its floor, and judges it. Source it after common.sh.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

# Prints a command's median seconds, and its mean seconds in user mode. One that is slow gets fewer runs.
# $before_each, if set, names a function to call first. Usage: sample FEWEST_RUNS COMMAND...
sample() {
    local TIMEFORMAT=%U times=() user=0 started=$SECONDS start end
    while ((${#times[@]} < $1 || (${#times[@]} < 3 * runs && SECONDS - started < 2))); do
        rm -rf "$in_memory"/output* "$on_disk"/output*
        "${before_each:-:}"
        { time {
            start=$EPOCHREALTIME
            "${@:2}" >/dev/null 2>"$in_memory/errors" || fail "$2 failed: $(tail "$in_memory/errors")" 2>&3
            end=$EPOCHREALTIME
        }; } 3>&2 2>"$in_memory/user"
        times+=("$((${end/./} - ${start/./}))e-6")
        user+="+$(<"$in_memory/user")"
    done
    rm -rf "$in_memory"/output* "$on_disk"/output*
    echo "$(median "${times[@]}") $(calculate %f "($user) / ${#times[@]}")"
}

# Prints a cell: our seconds, and in brackets their ratio to the other's. It is bold if it breaks the rule.
# Usage: versus peer|floor OUR_COMMAND... -- OTHER_COMMAND...
versus() {
    local kind=$1 ours=() sampled time user other limit=1 mark='' bold=''
    while shift && [[ $1 != -- ]]; do
        ours+=("$1")
    done
    sampled=$(sample "${fewest:-3}" "${ours[@]}")
    read -r time user <<<"$sampled"
    sampled=$(sample "$([[ $kind == peer ]] && echo 1 || echo "${fewest:-3}")" "${@:2}")
    other=${sampled% *}
    if [[ $kind == floor ]]; then
        limit=1.5
        (($(calculate %d "($user / $threads <= $other)"))) || mark=' †'
    fi
    [[ -n $mark ]] || (($(calculate %d "($time <= $limit * $other)"))) || bold='**'
    echo "$bold$(calculate %.3f "$time") ($(calculate %#.2g "$time / $other" | sed 's/\.$//'))$bold$mark"
}

# Usage: versus_row JOB OTHER peer|floor OUR_COMMAND... -- OTHER_COMMAND...
versus_row() {
    local cell
    cell=$(versus "${@:3}")
    row "$1" "$2" "$cell"
}
