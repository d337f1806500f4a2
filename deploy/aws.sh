#!/bin/sh
# Runs job.sh on a new AWS cluster, and removes the cluster however it ends:
#   sh deploy/aws.sh s3://BUCKET/pacwire [SWEEP OPTION]...
set -eu
[ $# -gt 0 ] || { echo "usage: $0 s3://BUCKET/PATH [SWEEP OPTION]..." >&2; exit 2; }
cd "$(dirname "$0")/.."
config=deploy/aws.yaml
job=pacwire-$(date +%s)
pause=${PACWIRE_RETRY_SECONDS:-15}
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# A shell holds a signal until its foreground command ends, so each step is waited for instead.
step() {
    "$@" &
    running=$!
    wait "$running" && code=0 || code=$?
    running=
    return "$code"
}

# Puts each word in quotes, for one more shell to read.
quoted() {
    for word; do printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done
}

tear_down() {
    status=$?
    trap '' INT TERM HUP PIPE
    set +e
    [ -z "$running" ] || kill "$running" 2>/dev/null
    for _ in 1 2 3; do
        ray down --yes "$config" && exit "$status"
        sleep "$pause"
    done
    echo "THE CLUSTER MAY STILL BE BILLING. Run: ray down --yes $config" >&2
    exit 1
}

running=
ray get-auth-token --generate >/dev/null
trap tear_down EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP PIPE

step ray up --yes --no-config-cache "$config"
# As a Ray job it belongs to the cluster, and outlives a dropped connection.
step ray exec "$config" \
    "ray job submit --no-wait --submission-id $job -- sh ~/pacwire/deploy/job.sh $(quoted "$@")"
drops=0
until step ray exec "$config" "ray job logs --follow $job"; do
    drops=$((drops + 1))
    [ "$drops" -lt 20 ] || { echo "The cluster no longer answers." >&2; exit 1; }
    step sleep "$pause"
done
step ray exec "$config" "ray job status $job 2>&1 | grep \"$job. succeeded\""
