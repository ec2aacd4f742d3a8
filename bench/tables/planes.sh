# Each TQ{K}P variant's error and speed, beside the published method's.
# shellcheck shell=bash disable=SC2154 # bench/run sources this file after bench/lib/common.sh.

planes_table() {
    prepare_model gpt2
    heading "TQ{K}P beside PTQTP" \
        "Rows of every GPT-2 matrix, on one thread, without an imatrix. PTQTP has the same group size: 32 for _Q4K6." \
        Type Bits "Relative squared error" "Over PTQTP's" "Million weights a second" "Over PTQTP's"
    "$bin/bench_planes" "$(f16_of gpt2)" "$(imatrix_of gpt2)"
}
