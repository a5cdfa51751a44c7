#!/usr/bin/env bash
# A whole `design` on mpe2's speaker-listener, whose two agents have different spaces, from stored replies.
set -euo pipefail
cd "$(dirname "$0")/.."

rewardsmith design examples/speaker_listener/task.toml --out runs/speaker-listener \
  --goal "The speaker tells the listener which landmark is the goal, and the listener goes there." \
  --llm batch:benchmarks/replies/speaker-listener --seeds 3 --steps 70000 --set rounds=1 --set candidates=4
