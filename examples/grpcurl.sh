#!/usr/bin/env bash
# Voxgate from a shell, with grpcurl and jq. The gateway describes itself by reflection, so no protos are needed.
#
#   examples/grpcurl.sh enroll USER FILE QUESTION ANSWER    once the person has consented
#   examples/grpcurl.sh challenge USER
#   examples/grpcurl.sh respond CHALLENGE_ID FILE           exits 0 only on ACCEPT
#
# It needs VOXGATE_API_KEY. For a gateway on another machine, set VOXGATE_ADDRESS and drop -plaintext.
set -euo pipefail

# The request comes on stdin, since audio is too long for an argument. grpcurl reads the key from the
# environment itself, which keeps it out of the process list.
call() {
    grpcurl -plaintext -expand-headers -H 'authorization: Bearer ${VOXGATE_API_KEY}' -d @ \
        "${VOXGATE_ADDRESS:-127.0.0.1:50051}" "voxgate.v1.$1"
}

# JSON carries bytes as base64.
audio() {
    base64 <"$1" | tr -d '\n' | jq --raw-input '{content: .}'
}

case "${1:-}:$#" in
enroll:5)
    audio "$3" | jq --arg user "$2" --arg question "$4" --arg answer "$5" '{
        config: {user_id: $user, consent: {}, questions: [{text: $question, answers: [$answer]}]},
        recordings: [.]
    }' | call UserService/Enroll
    ;;
challenge:2)
    jq --null-input --arg user "$2" '{user_id: $user}' | call AuthenticationService/CreateChallenge
    ;;
respond:3)
    decision=$(audio "$3" | jq --arg id "$2" '{challenge_id: $id, turns: [.]}' | call AuthenticationService/Authenticate)
    echo "$decision"
    # A REJECT is a successful call, so the outcome must be looked at.
    test "$(jq --raw-output .outcome <<<"$decision")" = OUTCOME_ACCEPT
    ;;
*)
    echo "Usage: $0 enroll USER FILE QUESTION ANSWER | challenge USER | respond CHALLENGE_ID FILE" >&2
    exit 2
    ;;
esac
