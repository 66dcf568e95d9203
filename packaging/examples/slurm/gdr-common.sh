# shellcheck shell=bash
# Shared by the Slurm scripts in this folder; keep it beside them.

# Slurm gives its scripts no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# /etc/default/gdr-doctor may change these, and PATH where Slurm lives elsewhere.
GDR_DOCTOR=gdr-doctor
export GDR_HEALTH_USER=65534 # the user that the health check proves a repaired node for
export GDR_RUN_IN_JOB=      # set it with PrologFlags=RunInJob, where the job's cgroup already picks the GPUs
# shellcheck source=/dev/null
[[ ! -r /etc/default/gdr-doctor ]] || source /etc/default/gdr-doctor

# It ends the reason, because sinfo -R shows only the start, and that should be the root cause.
MARK=' [gdr-doctor]'

# Prints "state|reason".
node_state() { sinfo --all --noheader --Node --nodes="$SLURMD_NODENAME" --format='%T|%E' | head -n 1; }

# Runs gdr-doctor with these options, and drains the node on not-ready. Returns 1 only then: a missing binary, a bad
# config, a busy GPU, a timeout and a fault of one user all give other statuses.
check_or_drain() {
  local summary status=0
  summary=$("$GDR_DOCTOR" --scope node --fail-on fail --format line "$@") || status=$?
  echo "gdr-doctor: exit $status: $summary"
  # The loader and the shell can exit 1 too, but they print no summary.
  [[ $status == 1 && $summary =~ ^[a-z0-9-]+:\  ]] || return 0
  # An admin's reason stays, or the health check would later resume that node.
  [[ $(node_state) =~ ^(drain|down|fail) ]] || scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="$summary$MARK"
  return 1
}
