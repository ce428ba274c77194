#!/bin/bash
# Scores a folder with one file of answers for each model. Each task judges its shard of every
# file, so the merged database has one run for each model, ready for `upsolve compare`:
#
#   job=$(sbatch --parsable score-files.sbatch out answers/ contest --data problems.jsonl)
#   sbatch --dependency=afterany:$job merge.sbatch out
#SBATCH --job-name=upsolve-score
#SBATCH --array=1-4
#SBATCH --cpus-per-task=32
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail
folder=$1 answers=$2
shift 2

status=0
for file in "$answers"/*.jsonl; do
    upsolve judge "$@" --answers "$file" --name "$(basename "$file" .jsonl)" \
        --shard slurm --db "$folder/shard-$SLURM_ARRAY_TASK_ID.db"
    case $? in
        0) ;;
        130) exit 130 ;;
        *) status=1 ;; # one bad file does not hold up the others
    esac
done
exit $status
