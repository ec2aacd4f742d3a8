# Compares what another build of quantize writes with what the native build writes. Source it after common.sh.
# COMMAND is that quantize, behind its emulator if it needs one.
# shellcheck shell=bash disable=SC2154 # common.sh sets root and cache.

native=${QUANTLANE_BIN:-$root/build/bin}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

build_native() {
    [[ -z ${QUANTLANE_BIN:-} ]] || return 0
    configure build
    build build quantize gguf-edit gguf-inspect make_sample multiply_sample
}

# Usage: require_backends LIST COMMAND...
require_backends() {
    "${@:2}" --version | grep --line-regexp "usable here: $1" || fail "the usable back ends are not $1"
}

# Runs in $scratch, so that paths are the same to every system. Usage: compare_job 'ARGUMENTS' COMMAND...
compare_job() (
    read -ra arguments <<<"$1"
    cd "$scratch" || exit
    rm -rf native other
    "$native/quantize" "${arguments[@]}" --quiet --out-dir native
    "${@:2}" "${arguments[@]}" --quiet --out-dir other
    diff --recursive native other || fail "quantize $1 differs from the native build"
    echo "same bytes: quantize $1 ($(find other -type f | wc -l) files, $(cat other/* | wc -c) bytes)"
)

# One preset of each family of searches. Usage: compare_on_sample COMMAND...
compare_on_sample() {
    build_native
    [[ -f $scratch/imatrix.gguf ]] || "$native/make_sample" "$scratch/sample-F16.gguf" \
        --layers 1 --width 256 --vocabulary 512 --imatrix "$scratch/imatrix.gguf"
    compare_job 'sample-F16.gguf --type Q4_K_M,Q8_0,BF16,TQ3P' "$@"
    compare_job 'sample-F16.gguf --type IQ4_XS,IQ2_XS,IQ1_S --imatrix imatrix.gguf' "$@"
}

# Usage: compare_on_real_model PRESETS COMMAND...
compare_on_real_model() {
    build_native
    "$root/scripts/fetch" models
    ln -sfn "$cache/models/distilgpt2" "$scratch/distilgpt2"
    compare_job "distilgpt2 --type $1" "${@:2}"
}
