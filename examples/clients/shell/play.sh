#!/usr/bin/env bash
# Plays one fix_bboxes episode with grpcurl and jq, and has the grader score it. The messages come from reflection.
#
# Usage: play.sh [ENV_ADDRESS [GRADER_ADDRESS]], with any bearer token in QAGYM_TOKEN.
set -euo pipefail

env_address=${1:-127.0.0.1:50051}
grader_address=${2:-127.0.0.1:50052}

for program in grpcurl jq; do
    command -v "$program" >/dev/null || { echo "Error: this needs $program on PATH" >&2; exit 1; }
done

flags=(-plaintext -max-time 30 -d @)
if [[ -n ${QAGYM_TOKEN:-} ]]; then
    # grpcurl expands the variable itself, which keeps the token out of the process list.
    flags+=(-expand-headers -H 'authorization: Bearer ${QAGYM_TOKEN}')
fi

# call ADDRESS METHOD PATH: sends standard input, and prints the part of the reply at PATH or fails with its error.
call() {
    grpcurl "${flags[@]}" "$1" "qagym.v1.$2" |
        jq -c "$3"' | if .error then "Error: \(.error.message)\n" | halt_error(1) else . end'
}

# Replay keeps nothing, so each call sends the start and every action so far.
request='{"start": {"task": "fix_bboxes", "seed": 7}, "actions": []}'
while true; do
    result=$(call "$env_address" EnvService/Replay .result <<<"$request")
    jq -r 'select(has("reward")) | "step \(.observation.step_count) reward \(.reward)"' <<<"$result"
    if jq -e 'has("trajectory")' <<<"$result" >/dev/null; then
        break
    fi
    action=$(jq -c -f "$(dirname "$0")/agent.jq" <<<"$result")
    request=$(jq -c --argjson action "$action" '.actions += [$action]' <<<"$request")
done

jq -c '{trajectories: [.trajectory]}' <<<"$result" |
    call "$grader_address" GraderService/Grade '.results[0]' |
    jq -r '.score | "score \(.score)\n\(.feedback)"'
