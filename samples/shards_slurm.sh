#!/bin/sh
# Makes a model's shards as the tasks of a Slurm job array. The nodes must share the input and the output's folder.
# Usage: sbatch --array=1-COUNT shards_slurm.sh COUNT INPUT --type PRESET [OPTION...]
#
# COUNT is given twice so that --array=3,7 can make just those two again. A task that is preempted or runs out of time
# leaves its work for the next attempt, on any node. QUANTIZE names the program, if it is not on PATH.
#
#SBATCH --job-name=quantize
#SBATCH --cpus-per-task=16
#SBATCH --mem=4G
#SBATCH --requeue
set -eu

usage="usage: sbatch --array=1-COUNT $0 COUNT INPUT --type PRESET [OPTION...]"
shard=${SLURM_ARRAY_TASK_ID:?$usage}/${1:?$usage}
shift
exec "${QUANTIZE:-quantize}" "$@" --shard "$shard" --threads "$SLURM_CPUS_PER_TASK"
