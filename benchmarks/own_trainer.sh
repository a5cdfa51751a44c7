#!/usr/bin/env bash
# A whole `design` with stock Stable-Baselines3 as the trainer, on Gymnasium-Robotics' PointMaze, from stored replies.
set -euo pipefail
cd "$(dirname "$0")/.."
task=examples/own_trainer/task.toml

rewardsmith design "$task" --goal "Push the ball to the goal." --out runs/own-trainer \
  --llm batch:benchmarks/replies/own-trainer --seeds 3 --steps 32768 \
  --set rounds=1 --set candidates=4 --set race_seeds=1 \
  --trainer "python examples/sb3_trainer.py $task {reward} {seed} {steps} {out}"
