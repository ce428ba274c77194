#!/bin/bash
# Joins a folder's shards into FOLDER/whole.db. It fails while a shard is missing.
#SBATCH --job-name=upsolve-merge
#SBATCH --time=1:00:00
set -euo pipefail

exec upsolve merge "$1"/shard-*.db --db "$1/whole.db" --results "$1/results.jsonl"
