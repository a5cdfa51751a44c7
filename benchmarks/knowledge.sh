#!/usr/bin/env bash
# Makes the packaged BabyAI knowledge from a strong model's stored replies. Arguments choose among the methods.
# The requests hold captions of collected data, which differs with the processor's rounding. So the data is stored too.
# It came from `rewardsmith collect babyai/goto-mixed`. Its episodes' origins are placeholders, so they can't be filmed.
set -euo pipefail
cd "$(dirname "$0")/.."
packaged=src/rewardsmith/tasks/babyai/rewards

[ -d runs/babyai-data ] || python3 -m tarfile --extract benchmarks/replies/babyai-data.tar.xz runs
for method in ${@:-code pref goal motif ellm}; do
  # ELLM's cache of calls is the goal library.
  rewardsmith extract "$method" runs/babyai-data --llm "batch:benchmarks/replies/babyai-${method/ellm/goal}" \
    --out "runs/babyai-$method"
  mkdir -p "$packaged/$method"
  find "runs/babyai-$method" -maxdepth 1 -type f ! -name run.json ! -name ".*" ! -name "earlier-*" \
    -exec cp {} "$packaged/$method" \;
done
