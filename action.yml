# The logic is in scripts/shimbench/commands/action.py, and the guide in docs/gate.md.
name: shimbench check
description: Fails a shim, an OpenSSL or a command that has become slower

inputs:
  baseline-shim:
    description: The libshim.so to compare with
  shim:
    description: The candidate libshim.so; by default this action's own
  baseline-openssl:
    description: The OpenSSL to compare with, as a program, build tree or prefix
  openssl:
    description: The candidate OpenSSL; by default the one on PATH
  baseline-run:
    description: A stored run to compare with
  command:
    description: >-
      Your own command to time. It is split into words, but no shell runs it. Its arguments stay out
      of the summary and the artifact, unless `flags` has --show-command.
  label:
    description: What the summary and the artifact call that command; by default its program's name
  baseline-command:
    description: The earlier version of that command
  threshold:
    description: The loss of speed to tolerate, in percent; by default 2
  flags:
    description: Any other flags of `shimbench check`
  inconclusive:
    description: What an inconclusive check does to the job, `warn` or `fail`
    default: warn
  name:
    description: Of the artifact and of its directory under runs/. Give each job its own.
    default: shimbench-check

outputs:
  verdict:
    description: pass, fail or inconclusive
    value: ${{ steps.check.outputs.verdict }}
  directory:
    description: Holds check.md, check.json, check.xml (JUnit) and the samples
    value: ${{ steps.check.outputs.directory }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # your command keeps the job's own Python
    - name: Install shimbench
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        $(command -v sudo) scripts/need-packages.sh make gcc libc6-dev libssl-dev openssl hyperfine
        "$PYTHON" -m venv "$RUNNER_TEMP/shimbench"
        "$RUNNER_TEMP/shimbench/bin/pip" install --quiet --constraint requirements.txt .
    - name: Check
      id: check
      shell: bash
      env:
        INPUTS: ${{ toJSON(inputs) }}
      run: |
        "$RUNNER_TEMP/shimbench/bin/shimbench" action "$INPUTS"
    - if: ${{ !cancelled() && steps.check.outputs.directory }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.check.outputs.directory }}
