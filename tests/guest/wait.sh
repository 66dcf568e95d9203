# shellcheck shell=bash
# await CONDITION: waits until that shell code succeeds, and ends the script if it never does.
await() {
  local deadline=$((SECONDS + 60))
  until eval "$1"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for $1" >&2; exit 1; }
    sleep 0.2
  done
}
