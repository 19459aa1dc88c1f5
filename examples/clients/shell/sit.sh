#!/usr/bin/env bash
# Sits one attempt at an exam with grpcurl and jq. Run again after an interruption, it goes on with the same attempt.
#
# Usage: sit.sh [EXAM_ADDRESS], with the candidate's token in QAGYM_TOKEN. For TLS, put the CA's file in QAGYM_TLS_CA.
set -euo pipefail

address=${1:-127.0.0.1:50053}
: "${QAGYM_TOKEN:?give the token from the host of the exam}"

for program in grpcurl jq; do
    command -v "$program" >/dev/null || { echo "Error: this needs $program on PATH" >&2; exit 1; }
done

flags=(-max-time 60 -expand-headers -H 'authorization: Bearer ${QAGYM_TOKEN}')
if [[ -n ${QAGYM_TLS_CA:-} ]]; then flags+=(-cacert "$QAGYM_TLS_CA"); else flags+=(-plaintext); fi

# call METHOD [REQUEST]. Any call is safe to repeat. grpcurl exits with 64 plus the status: 72 is busy, 78 an outage.
call() {
    local status
    for _ in {1..60}; do
        grpcurl "${flags[@]}" -d @ "$address" "qagym.v1.ExamService/$1" <<<"${2:-{\}}" && return || status=$?
        [[ $status == 72 || $status == 78 ]] || break
        sleep 1
    done
    return "$status"
}

# Described scenes go to agent.jq, and a question gets its context's first word. Anything else is left.
act() {
    if jq -e '.observation.annotation.scene_description' <<<"$1" >/dev/null; then
        jq -c -f "$(dirname "$0")/agent.jq" <<<"$1" 2>/dev/null || echo '{"submit": {}}'
    else
        jq -c '.observation.text_qa // empty | {answer: {answer: (.context // "" | split(" ")[0] // "")}}' <<<"$1"
    fi
}

call Begin | jq -r '.status | "attempt \(.attempt) of \(.attempts_allowed)"'
while true; do
    next=$(call Next)
    latest=$(jq -c '.episode // empty' <<<"$next")
    [[ -n $latest ]] || break
    place=$(jq -c '{episode}' <<<"$latest")
    until jq -e .done <<<"$latest" >/dev/null; do
        action=$(act "$latest")
        if [[ -z $action ]]; then
            call Leave "$place" >/dev/null
            break
        fi
        step=$(jq -c --argjson at "$place" --argjson action "$action" \
            '$at + {step: (.observation.step_count // 0), $action}' <<<"$latest")
        latest=$(call Step "$step")
    done
done
call Finish | jq -r '"score \(.status.score // "not ready")"'
