# The factors of lib/budget/priors.cpp.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

priors_table() {
    local model files=()
    for model in ${MODELS:-distilgpt2 SmolLM2-135M-Instruct}; do
        prepare_f16 "$model"
        files+=("$(f16_of "$model")")
    done
    heading Priors "Geometric means over each model's tensors, and then over the models." Role Factor Models Least Most
    OMP_NUM_THREADS=$threads "$bin/bench_priors" "$cache/text/calibration.txt" "${files[@]}"
}
