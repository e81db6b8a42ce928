#!/bin/sh
# OpenSSL's test harness starts each of its programs through this script (EXE_SHELL), so the
# shim is loaded into those alone, and each program's report goes to a file named after it.
report=$UPSTREAM_REPORTS/${1##*/}.jsonl
: >>"$report"
if [ -n "$UPSTREAM_PRELOAD" ]; then
    export LD_PRELOAD="$UPSTREAM_PRELOAD" SHIM_REPORT="$report"
else
    export OPENSSL_PATCH_REPORT="$report"
fi
exec "$@"
