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
    description: Any other flags of `shimbench check`, such as --require or --algorithms
  inconclusive:
    description: What an inconclusive check does to the job, `warn` or `fail`
    default: warn
  name:
    description: Of the artifact and of its directory under runs/. Give each job its own.
    default: shimbench-check

outputs:
  verdict:
    description: pass, fail or inconclusive; empty if the check was refused
    value: ${{ steps.check.outputs.verdict }}
  directory:
    description: Holds check.md, check.json, check.xml (JUnit) and the samples
    value: ${{ steps.check.outputs.directory }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      continue-on-error: true # it has no build for most containers, which then use their own
      with:
        python-version: "3.13"
        update-environment: false # your command keeps the job's own Python
    - name: Install shimbench
      shell: bash
      env:
        SHIMBENCH_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        .github/install-shimbench.sh "$RUNNER_TEMP/shimbench" "$SHIMBENCH_PYTHON"
    - name: Check
      id: check
      shell: bash
      env:
        SHIMBENCH_INPUTS: ${{ toJSON(inputs) }}
      run: |
        export -n SHIMBENCH_INPUTS # your command gets the job's environment and no more
        "$RUNNER_TEMP/shimbench/bin/shimbench" action "$SHIMBENCH_INPUTS"
    - if: ${{ !cancelled() && steps.check.outputs.directory }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.check.outputs.directory }}
