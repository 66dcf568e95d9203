# shellcheck shell=bash
# Shared by the Slurm scripts in this folder; keep it beside them.

# Slurm gives its scripts no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# /etc/default/gdr-doctor may change these, and PATH where Slurm lives elsewhere.
GDR_DOCTOR=gdr-doctor
export GDR_HEALTH_USER=65534 # the user that the health check proves a repaired node for
export GDR_RUN_IN_JOB=       # set it with PrologFlags=RunInJob, where the job's cgroup already picks the GPUs
# A fault of the hardware may come and go, so a run that passes does not show that it was repaired.
GDR_NEEDS_A_PERSON='data-corrupt|gpu-error|device-missing|device-count-low|no-gpu|no-rdma-nic'
# shellcheck source=/dev/null
[[ ! -r /etc/default/gdr-doctor ]] || source /etc/default/gdr-doctor

# It ends the reason, because sinfo -R shows only the start, and that should be the root cause.
MARK=' [gdr-doctor]'

# Prints one of sinfo's fields for this node, or nothing where the controller does not answer.
node_field() {
  sinfo --all --noheader --Node --nodes="$SLURMD_NODENAME" --Format="$1:4096" | sed -n '1s/ *$//p'
}

# Slurm keeps a script's output only when the script fails, so this goes to the system log too.
complain() {
  logger --stderr --socket-errors=off --priority daemon.err --tag gdr-doctor -- "NOT CHECKING $SLURMD_NODENAME: $1"
}

# Runs gdr-doctor with these options. Sets $report to its JSON, $summary, and $verdict, which is empty without a report.
run_doctor() {
  report=$("$GDR_DOCTOR" --fail-on never --json "$@" 2>&1)
  verdict=$(report_field verdict)
  summary=$(report_field summary)
}

report_field() {
  [[ $report =~ \"$1\":\"([^\"]*)\" ]] && echo "${BASH_REMATCH[1]}"
}

# Whether the report has a failure with one of these codes, from a check whose id matches the second pattern.
report_fails_with() {
  [[ $report =~ \"code\":\"($1)\",\"check\":\"${2:-[^\"]*}\",\"status\":\"fail\" ]]
}

# Prints the chosen pairs on which something failed, as GPU+NIC with commas between.
failed_pairs() {
  local pair='^\{"gpu":"([^"]*)","nic":"([^"]*)".*"selected":true.*"status":"fails".*'
  local pairs=${report#*\"pairs\":} opening='{"gpu":'
  sed -nE "s/$pair/\\1+\\2/p" <<<"${pairs//"$opening"/$'\n'$opening}" | paste -sd ,
}

# The reason carries what the health check needs later, since a node without a disk forgets its files at a reboot.
drain_reason() {
  local pairs
  pairs=$(failed_pairs)
  if report_fails_with "$GDR_NEEDS_A_PERSON"; then
    echo "$summary [needs a person]$MARK"
  else
    echo "$summary${pairs:+ [retry $pairs]}$MARK"
  fi
}

# Drains the node for the report's root cause. A reason that the node already has stays, whoever set it and whatever the
# state, such as rebooting or invalid.
drain_node() {
  local reason
  reason=$(node_field Reason)
  [[ -n $reason && $(node_field StateComplete) != *@(drain|down|fail)* ]] || return 0
  [[ $reason != none ]] || reason=$(drain_reason)
  scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="$reason"
}

# Runs gdr-doctor on the node's own behalf. A fault of one user, a busy GPU and a timeout give no not-ready.
check_node() {
  run_doctor --scope node "$@"
  echo "gdr-doctor: ${summary:-no report}"
  if [[ -z $verdict ]]; then
    complain "$report"
  elif report_fails_with device-missing 'nic\.[^"]*'; then
    complain "the config file names a NIC that this node lacks ($summary)"
  fi
}
