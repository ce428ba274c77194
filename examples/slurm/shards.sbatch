#!/bin/bash
# One run in shards. Everything after the folder goes to `upsolve run`:
#
#   job=$(sbatch --parsable shards.sbatch out contest --data problems.jsonl --model M --base-url URL)
#   sbatch --dependency=afterany:$job merge.sbatch out
#
# A task that is pre-empted or submitted again continues where it stopped.
#SBATCH --job-name=upsolve
#SBATCH --array=1-4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
folder=$1
shift

# With exec, SLURM's SIGTERM reaches upsolve, which saves and exits.
exec upsolve run "$@" --shard slurm --db "$folder/shard-$SLURM_ARRAY_TASK_ID.db"
