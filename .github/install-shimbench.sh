#!/bin/bash
# Usage, in the checkout: install-shimbench.sh DIR [PYTHON]
#
# Makes DIR/bin/shimbench for action.yml. PYTHON is the one from setup-python, if that found any.
set -euo pipefail
venv=$1 python=${2:-}
unset PYTHONHOME PYTHONPATH # they are for the job's own Python

# That Python looks for its libpython in /opt/hostedtoolcache, which a container has elsewhere.
libraries=${python%/bin/*}/lib
packages=(make gcc libc6-dev libssl-dev openssl hyperfine)
with_libraries() {
    env ${libraries:+"LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"} "$@"
}

# It is built for the host, so a container's glibc may be too old for it.
if ! with_libraries "$python" -c 'import ctypes, ssl' 2>/dev/null; then
    echo "setup-python has no Python that runs here, so the system's is used." >&2
    python=/usr/bin/python3 libraries=
    packages+=(python3 python3-venv)
fi

sudo=()
if sudo -n true 2>/dev/null; then sudo=(sudo -n); fi
"${sudo[@]}" scripts/need-packages.sh "${packages[@]}"

with_libraries "$python" -c 'import sys; sys.version_info >= (3, 11) or \
    sys.exit("::error::shimbench needs Python 3.11 or later: use a newer container image")'
with_libraries "$python" -m venv --clear "$venv"
with_libraries "$venv/bin/python" -m pip install --quiet --constraint requirements.txt .

# The loader gets the path as a flag: shimbench would pass LD_LIBRARY_PATH on to all that it
# times, and record it. -I keeps out the job's PYTHONPATH and the modules in its workspace.
loader=
if [ -n "$libraries" ]; then
    # shellcheck disable=SC2016 # The job's own path is added when it runs.
    loader=$(printf '/lib64/ld-linux-x86-64.so.2 --library-path %q%s ' "$libraries" \
        '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"')
fi
printf '#!/bin/bash\nexec %s%q -I -m shimbench "$@"\n' "$loader" "$venv/bin/python" \
    >"$venv/bin/shimbench"
chmod +x "$venv/bin/shimbench"
