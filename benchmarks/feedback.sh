#!/usr/bin/env bash
# Feedback in words, from stored replies: the pendulum's usual reward is asked to give smoother motion.
set -euo pipefail
cd "$(dirname "$0")/.."

rewardsmith design examples/feedback/task.toml --from examples/feedback/reward.py \
  --goal "Swing the pendulum up and keep it there." --feedback "The torque is jerky. Make it smoother." \
  --prefer "-np.abs(action - prev_action).mean()" --llm batch:benchmarks/replies/feedback --out runs/feedback \
  --set rounds=1
