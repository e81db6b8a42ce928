# Compares the shim with the one before the change, on each runner and OpenSSL: docs/gate.md.
name: Regression gate

on:
  pull_request:
  workflow_dispatch:
    inputs:
      baseline:
        description: The commit, branch or tag to compare with
        default: main

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-24.04]
        openssl: ["3.0", "3.5", "3.6"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      OUT: runs/${{ matrix.runner }}-openssl-${{ matrix.openssl }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha || inputs.baseline }}
          path: baseline
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build both shims and fetch OpenSSL
        env:
          VERSION: ${{ matrix.openssl }}
        run: |
          make -j"$(nproc)" -C baseline
          make -j"$(nproc)" all
          make venv upstream-openssl UPSTREAM_OPENSSL_VERSIONS="$VERSION"
      - name: Check
        env:
          VERSION: ${{ matrix.openssl }}
        run: |
          status=0
          .venv/bin/shimbench check --baseline-shim baseline/libshim.so \
            --openssl "build/openssl/$VERSION" --out "$OUT" || status=$?
          if [ -f "$OUT/check.md" ]; then cat "$OUT/check.md" >>"$GITHUB_STEP_SUMMARY"; fi
          if [ "$status" = 3 ]; then
            echo "::warning::The gate could not tell on this runner"
            status=0
          fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.runner }}-openssl-${{ matrix.openssl }}
          path: ${{ env.OUT }}

  report:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: "*-openssl-*"
          path: runs
      - name: Join the results
        run: |
          make venv
          shopt -s nullglob
          measured=()
          for verdict in runs/*/check.json; do
            run=$(dirname "$verdict")
            if jq -e '.failure == null' "$verdict" >/dev/null; then
              measured+=("$run")
            else
              { echo "# ${run#runs/}"; cat "$run/check.md"; echo; } >>"$GITHUB_STEP_SUMMARY"
            fi
          done
          if [ "${#measured[@]}" = 0 ]; then
            echo "::error::No job got as far as measuring"
            exit 1
          fi
          .venv/bin/shimbench report "${measured[@]}" --format markdown >>"$GITHUB_STEP_SUMMARY"
          .venv/bin/shimbench report "${measured[@]}" --format html >report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
