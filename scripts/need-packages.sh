#!/bin/sh
# Usage: need-packages.sh DEBIAN_PACKAGE...
#
# Installs the missing ones when run as root, offers to at a terminal, and
# otherwise prints one line to paste and exits 2.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "Not a Debian system: assuming that its equivalents of these are installed: $*" >&2
    exit 0
fi

missing=
for package in "$@"; do
    case $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) in
    installed* | *" installed"*) ;;
    *) missing="$missing $package" ;;
    esac
done
[ -n "$missing" ] || exit 0

# Arguments: the command that gives root, if one is needed.
install_missing() {
    # One unreachable source fails the update, yet the install may well succeed.
    "$@" apt-get update -qq || true
    # shellcheck disable=SC2086 # $missing is a list of words.
    "$@" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 $missing
}

if [ "$(id -u)" = 0 ]; then
    echo "Installing:$missing" >&2
    install_missing
    exit
fi

if [ -t 0 ] && [ -t 2 ] && command -v sudo >/dev/null; then
    printf 'Missing packages:%s. Install them with sudo? [y/N] ' "$missing" >&2
    read -r answer || answer=
    case $answer in
    [yY]*)
        install_missing sudo
        exit
        ;;
    esac
fi

echo "Some system packages are missing. Install them, then try again:" >&2
echo "  sudo apt-get update && sudo apt-get install -y$missing" >&2
exit 2
