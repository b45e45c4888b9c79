# shellcheck shell=bash
# Sourced by every script: strict mode, the checkout's root, the tools folder and messages.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
ANYWARP_TOOLS=$(realpath -m "${ANYWARP_TOOLS:-$HOME/.cache/anywarp-tools}")
export ANYWARP_TOOLS ROOT

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Prints the comment that opens the running script.
usage() { sed -n '/^# shellcheck/q; 2,/^[^#]/s/^# \{0,1\}//p' "$0"; }
