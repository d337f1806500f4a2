#!/bin/sh
# The job that every deployment runs: job.sh OUT [COMMAND] [ARGUMENT]...
# It runs `pacwire COMMAND ARGUMENT...` on the cluster, or with no COMMAND an example sweep.
# OUT must outlive the cluster, so make it a bucket. Running it again resumes.
set -eu
out=$1
shift
case ${1:--} in
-*) set -- sweep experts --protocol random-worker --protocol three-step --protocol self-keyed \
    --vary epsilon=0.01,0.001,0.0001 --trials 20 "$@" ;;
esac
started=$(mktemp)
pacwire "$@" --address auto --out "$out"
# A file that the command wrote here, such as a saved model, would go with the cluster.
find . -type f -newer "$started" ! -path '*/.*' ! -name '*.pyc' -exec python3 -c '
import pathlib, sys
from pacwire.files.folder import Folder

folder = Folder(sys.argv[1])
for path in map(pathlib.Path, sys.argv[2:]):
    folder.write(f"files/{path}", path.read_bytes())
    print("Wrote", folder.place(f"files/{path}"))
' "$out" {} +
pacwire report "$out" --json
