#!/bin/sh
# The job that every deployment runs: job.sh OUT [SWEEP OPTION]... Edit the sweep to suit.
# OUT must outlive the cluster, so make it a bucket. Running it again resumes.
set -eu
out=$1
shift
pacwire sweep experts --protocol random-worker --protocol three-step --protocol self-keyed \
    --vary epsilon=0.01,0.001,0.0001 --trials 20 --address auto --out "$out" "$@"
pacwire report "$out" --json
