#!/usr/bin/env bash
# Makes the packaged Crafter knowledge from a strong model's stored replies. Arguments choose among the methods.
# The requests hold captions of collected data, which differs with the processor's rounding. So the data is stored too.
# It came from `rewardsmith collect crafter/game --episodes 300 --steps 400000`, with learning_rate=0.002,
# entropy=0.005, gae_lambda=0.9 and bonus_weight=0.003. This exits with 3 while any request waits for its reply.
set -euo pipefail
cd "$(dirname "$0")/.."
packaged=src/rewardsmith/tasks/crafter/rewards
runs=${RUNS:-runs}
asked=(--set pairs=175 --set captions=300 --set rounds=2 --set distil_states=4000)
# The scale is raced where crafter_tuning.toml tunes the baselines, on seeds that no experiment reports.
race=(--set race_tasks=crafter/place-table --set steps=120000 --set curve_points=20 --set scales=0.03,0.1,0.3)

# Arguments: the reward's name, the data, and settings.
extract() {
  local method=${1%-pixels}
  rewardsmith extract "$method" "$2" --llm "batch:benchmarks/replies/crafter-$method" --out "$runs/crafter-$1" \
    "${asked[@]}" "${@:3}" || return
  mkdir -p "$packaged/$1"
  find "$runs/crafter-$1" -maxdepth 1 -type f ! -name run.json ! -name ".*" ! -name "earlier-*" \
    -exec cp {} "$packaged/$1" \;
}

[ -d "$runs/crafter-data/data" ] || python3 -m tarfile --extract benchmarks/replies/crafter-data.tar.xz "$runs"
status=0
for name in ${@:-pref goal code pref-pixels goal-pixels}; do
  if [[ $name != *-pixels ]]; then
    extract "$name" "$runs/crafter-data" "${race[@]}" || status=$?
  elif [ -f "$packaged/${name%-pixels}/extraction.json" ]; then
    # The same episodes as pictures give the same requests, so the same replies serve. The scale carries over too.
    [ -d "$runs/crafter-pixel-data/data" ] ||
      rewardsmith collect crafter/game --set observation=pixels --policy "$runs/crafter-data" --out "$runs/crafter-pixel-data"
    level=$(python3 -c 'import json, sys; f = json.load(sys.stdin); print("--set scale=%r --set offsets=%r" % (f["scale"], f["offset"] / f["scale"]))' \
      <"$packaged/${name%-pixels}/extraction.json")
    extract "$name" "$runs/crafter-pixel-data" $level || status=$?
  fi
done
exit $status
