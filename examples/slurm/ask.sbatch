#!/bin/bash
# Asks on GPU nodes, each with a server of its own, and leaves the judging to CPU nodes:
#
#   asking=$(sbatch --parsable ask.sbatch out MODEL humaneval --data tasks.jsonl --samples 20)
#   judging=$(sbatch --parsable --dependency=aftercorr:$asking judge.sbatch out)
#   sbatch --dependency=afterany:$judging merge.sbatch out
#SBATCH --job-name=upsolve-ask
#SBATCH --array=1-4
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
folder=$1 model=$2
shift 2

port=$((20000 + SLURM_JOB_ID % 10000))
vllm serve "$model" --host 127.0.0.1 --port "$port" &
server=$!
until curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port/health"; do
    kill -0 "$server" # fails, and so ends the job, if the server has died
    sleep 2
done

# SLURM ends the server with the job.
exec upsolve run "$@" --model "$model" --base-url "http://127.0.0.1:$port/v1" \
    --concurrency 256 --attempts 1 --no-judge \
    --shard slurm --db "$folder/shard-$SLURM_ARRAY_TASK_ID.db"
