#!/bin/sh
# Makes a set of quants, and a table for the model card, for each model in a folder.
# Usage: quantize_folder.sh MODELS OUTPUTS [PRESETS [OPTION...]]
#
# A model is NAME.gguf, its first shard, or a checkpoint folder NAME. Its imatrix, if it has one, is NAME.imatrix.gguf
# or NAME.imatrix. The files go to OUTPUTS/NAME. Run this again after any interruption: finished work is kept.
# QUANTIZE names the program, if it is not on PATH.
set -u

if [ $# -lt 2 ] || [ ! -d "$1" ]; then
    echo "usage: $0 MODELS OUTPUTS [PRESETS [OPTION...]], where MODELS is a folder" >&2
    exit 2
fi
models=$1
outputs=$2
presets=${3:-q4_k_m,q5_k_m,q6_k,q8_0}
shift $(($# < 3 ? 2 : 3))

quantize_model() {
    for imatrix in "$models/$name.imatrix.gguf" "$models/$name.imatrix"; do
        if [ -f "$imatrix" ]; then
            set -- --imatrix "$imatrix" "$@"
            break
        fi
    done
    "${QUANTIZE:-quantize}" "$model" --type "$presets" --out-dir "$outputs/$name" --report "$outputs/$name/quants.md" "$@"
}

found=0
failed=0
for model in "$models"/*; do
    name=${model##*/}
    case $name in
        *.imatrix.gguf) continue ;;
        *-00001-of-?????.gguf) name=${name%-00001-of-*} ;;
        *-?????-of-?????.gguf) continue ;;
        *.gguf) name=${name%.gguf} ;;
        *) [ -f "$model/config.json" ] || continue ;;
    esac
    found=$((found + 1))
    quantize_model "$@" || failed=$((failed + 1))
    echo
done

echo "$((found - failed)) of $found models are complete"
[ "$found" -gt 0 ] && [ "$failed" -eq 0 ]
