#!/bin/sh
# Runs job.sh on a new AWS cluster, and removes the cluster however it ends:
#   sh deploy/aws.sh s3://BUCKET/PATH tradeoff patients.csv --label outcome --player hospital
set -eu
[ $# -gt 0 ] || { echo "usage: $0 s3://BUCKET/PATH [COMMAND] [ARGUMENT]..." >&2; exit 2; }
for program in ray rsync ssh python3; do
    command -v $program >/dev/null || { echo "Error: $program is not installed." >&2; exit 2; }
done
account=$(cd "$(dirname "$0")" && pwd)/aws_account.py
# This run's own folder. The cluster has the same name, so two runs never share one.
folder=$(mktemp -d "${TMPDIR:-/tmp}/pacwire-XXXXXXXX")
config=$folder/aws.yaml
job=pacwire
pause=${PACWIRE_RETRY_SECONDS:-15}
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# A shell holds a signal until its foreground command ends, so each step is waited for instead.
step() {
    running=yes # set first, as a signal can come at any moment after the step starts
    "$@" &
    wait $! && code=0 || code=$?
    running=
    return "$code"
}

tear_down() {
    status=$?
    trap '' INT TERM HUP PIPE
    set +eu
    [ -z "$running" ] || kill $! 2>/dev/null
    # This stops the autoscaler first. Without the configuration, no node was ever asked for.
    [ ! -f "$config" ] || ray down --yes "$config"
    for _ in 1 2 3; do
        python3 "$account" delete "$folder" && rm -r "$folder" && exit "$status"
        sleep "$pause"
    done
    if [ -f "$config" ]; then
        printf 'THE CLUSTER MAY STILL BE BILLING. ' >&2
    else
        printf 'No node was started. A key pair or a stack may be left. ' >&2
    fi
    echo "Run: python3 '$account' delete '$folder'" >&2
    exit 1
}

running=
trap 'rm -r "$folder"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP PIPE
python3 "$account" check "$folder" "$@"
ray get-auth-token --generate >/dev/null

trap tear_down EXIT
step python3 "$account" create "$folder"
step ray up --yes --no-config-cache "$config"
step ray rsync-up "$config" "$folder/job/" job/
# As a Ray job it belongs to the cluster, and outlives a dropped connection.
step ray exec "$config" "ray job submit --no-wait --submission-id $job -- sh ~/job/.command"
drops=0
until step ray exec "$config" "ray job logs --follow $job"; do
    drops=$((drops + 1))
    [ "$drops" -lt 20 ] || { echo "The cluster no longer answers." >&2; exit 1; }
    step sleep "$pause"
done
step ray exec "$config" "ray job status $job 2>&1 | grep \"$job. succeeded\""
