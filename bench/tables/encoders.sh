# Each encoder's speed and block error on one thread.
# shellcheck shell=bash disable=SC2154 # bench/run sources this file after bench/lib/common.sh.

encoders_table() {
    prepare_model gpt2
    "$bin/bench_encoders" "$cache" "$(f16_of gpt2)" "$(imatrix_of gpt2)"
}
