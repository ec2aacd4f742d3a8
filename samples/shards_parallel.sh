#!/bin/sh
# Makes a model's shards as separate jobs of GNU parallel.
# Usage: shards_parallel.sh COUNT INPUT --type PRESET [OPTION...]
#
# To spread the jobs over machines that share this folder:
#     PARALLEL='--sshloginfile hosts --workdir .' shards_parallel.sh 16 model-F16.gguf --type q4_k_m
# JOBS is how many run at once on each machine; one already uses every CPU. QUANTIZE names the program, if it is not on
# PATH. Run this again after any interruption: finished work is kept.
set -eu

if [ $# -lt 2 ] || ! [ "$1" -ge 1 ]; then
    echo "usage: $0 COUNT INPUT --type PRESET [OPTION...]" >&2
    exit 2
fi
count=$1
shift

# Each argument becomes an input of its own, so parallel quotes it and does not expand the braces in a file's name.
for argument; do
    set -- "$@" ::: "$argument"
    shift
done
seq -f "--shard=%g/$count" "$count" | parallel --jobs "${JOBS:-1}" --quote "${QUANTIZE:-quantize}" "$@" :::: -
