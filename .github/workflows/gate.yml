# Compares the shim with the one before the change, on each OpenSSL: docs/gate.md.
name: Regression gate

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      baseline:
        description: The commit, branch or tag to compare with
        default: main

permissions:
  contents: read

# A newer pull request run replaces an older one. Every push is checked.
concurrency:
  group: gate-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  check:
    if: ${{ !github.event.created }} # a branch's first push has nothing before it
    strategy:
      fail-fast: false
      matrix:
        openssl: ["3.0", "3.5", "3.6"]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha || inputs.baseline || github.event.before }}
          path: build/baseline
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Build both shims and fetch OpenSSL
        env:
          VERSION: ${{ matrix.openssl }}
        run: |
          make -j"$(nproc)" -C build/baseline
          make -j"$(nproc)" all upstream-openssl UPSTREAM_OPENSSL_VERSIONS="$VERSION"
      - uses: ./
        with:
          baseline-shim: build/baseline/libshim.so
          shim: libshim.so
          openssl: build/openssl/${{ matrix.openssl }}
          name: openssl-${{ matrix.openssl }}

  report:
    needs: check
    if: ${{ !cancelled() && needs.check.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: openssl-*
          path: runs
      - name: Join the results
        run: |
          # A lone artifact is unpacked into runs/ itself, and none leaves no runs/ at all.
          mkdir -p runs
          mapfile -t checks < <(find runs -name check.json -printf '%h\n' | sort)
          if [ "${#checks[@]}" = 0 ]; then
            echo "No check left a result: see their logs." | tee -a "$GITHUB_STEP_SUMMARY"
            exit 1
          fi
          make venv
          .venv/bin/shimbench trend runs --format markdown >>"$GITHUB_STEP_SUMMARY"
          .venv/bin/shimbench report "${checks[@]}" --format html >report.html
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: report.html
