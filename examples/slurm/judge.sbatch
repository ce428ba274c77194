#!/bin/bash
# Judges what ask.sbatch stored. Give both the same --array.
#SBATCH --job-name=upsolve-judge
#SBATCH --array=1-4
#SBATCH --cpus-per-task=32
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
folder=$1
shift

exec upsolve resume --db "$folder/shard-$SLURM_ARRAY_TASK_ID.db" "$@"
