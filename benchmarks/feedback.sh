#!/usr/bin/env bash
# Feedback in words, from stored replies: the reward that Code2Reward chose for the button is asked to be smoother.
set -euo pipefail
cd "$(dirname "$0")/.."

rewardsmith design robot/push-button --from benchmarks/rewards/push_button.py --goal "Press the button all the way in." \
  --feedback "The arm is jerky. Make it move more smoothly." --prefer "-np.abs(action - prev_action).mean()" \
  --llm batch:benchmarks/replies/feedback --seeds 3 --out runs/feedback \
  --set rounds=1 --set candidates=4 --set race_seeds=1 --set curve_points=24
