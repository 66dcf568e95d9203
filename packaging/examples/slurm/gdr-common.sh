# shellcheck shell=bash
# Shared by the Slurm scripts in this folder; keep it beside them.

# Slurm gives its scripts no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# /etc/default/gdr-doctor may change these, and PATH where Slurm lives elsewhere.
GDR_DOCTOR=gdr-doctor
export GDR_HEALTH_USER= # whom a repaired node must work for; if empty, the config file's user, else nobody
export GDR_RUN_IN_JOB=  # set it with PrologFlags=RunInJob, where the job's cgroup already picks the GPUs
# A fault of the hardware may come and go, so a run that passes does not show that it was repaired.
GDR_NEEDS_A_PERSON='data-corrupt|gpu-error|device-missing|device-count-low|no-gpu|no-rdma-nic'
# shellcheck source=/dev/null
[[ ! -r /etc/default/gdr-doctor ]] || source /etc/default/gdr-doctor

# shellcheck source=packaging/examples/slurm/gdr-report.sh
source "${BASH_SOURCE[0]%/*}/gdr-report.sh" || return

# What the scripts remember between runs. They work without it, as on a node without a disk.
MEMORY=/var/lib/gdr-doctor
[[ -d $MEMORY ]] || mkdir -p "$MEMORY"

# It ends the reason, because sinfo -R shows only the start, and that should be the root cause.
MARK=' [gdr-doctor]'

# Prints one of sinfo's fields for this node, or nothing where the controller does not answer.
node_field() {
  sinfo --all --noheader --Node --nodes="$SLURMD_NODENAME" --Format="$1:4096" | sed -n '1s/ *$//p'
}

# Whether one of these flags is in a state such as idle+drain. A flag counts only whole: power_down is not down.
state_has() { [[ +$1+ =~ \+($2)\+ ]]; }

# Prints the number of GPUs in a Gres such as gpu:a100:4(S:0),gpu:v100:2,shard:16. MIG instances are not counted.
gpus_in_gres() {
  local entry count=0
  for entry in ${1//,/ }; do
    [[ $entry != *[0-9]g.[0-9]*gb* && ${entry%%(*} =~ ^gpu(:.*)?:([0-9]+)$ ]] && ((count += BASH_REMATCH[2]))
  done
  # A site may give its instances any type, so no count is trusted while one exists.
  ! compgen -G '/proc/driver/nvidia/capabilities/gpu*/mig/gi*' >/dev/null || count=0
  echo "$count"
}

# Slurm keeps a script's output only when the script fails, so this goes to the system log too.
complain() {
  logger --stderr --socket-errors=off --priority daemon.err --tag gdr-doctor -- "NOT CHECKING $SLURMD_NODENAME: $1"
}

# A count that the site's config expects is low also while a cable is out, and a later run shows whether it is back.
needs_a_person() {
  local code check
  while read -r code check; do
    [[ $code == device-count-low && $check == nic.count ]] && continue
    [[ $code == device-count-low && $check == nic.rails ]] && site_expects_rails && continue
    [[ $code =~ ^($GDR_NEEDS_A_PERSON)$ ]] && return 0
  done < <(failures)
  return 1
}

# Prints the PCI addresses of the rails that must be seen active again. After a reboot, a dead rail may look as if it
# never had a cable, or be gone. Where the site says how many rails it expects, that number decides.
broken_rails() {
  local name address state
  ! site_expects_rails || return 0
  while read -r name address state; do
    if [[ $state == ACTIVE ]]; then
      ! failure_names "$name" || echo "$address"
    elif report_fails_with port-down; then
      grep -qsxF "$address" "$MEMORY/uncabled-rails" || echo "$address"
    fi
  done < <(rails)
}

# Prints the reason's tag for those rails. Where that would be a long list of all of them, their number will do.
rails_tag() {
  local broken
  mapfile -t broken < <(broken_rails)
  if ((${#broken[@]} > 4 && ${#broken[@]} == $(rails | wc -l))); then
    echo "[all-rails ${#broken[@]}]"
  elif ((${#broken[@]} > 0)); then
    echo "[rails $(printf '%s\n' "${broken[@]}" | paste -sd ,)]"
  fi
}

# The reason carries what the health check needs later, since a node without a disk forgets its files at a reboot.
drain_reason() {
  local where start rails pairs gpus
  where=$(where_it_fails)
  start="$summary${where:+ [at $where]}"
  if needs_a_person; then
    echo "$start [needs a person]$MARK"
    return
  fi
  rails=$(rails_tag)
  pairs=$(failed_pairs | paste -sd ,)
  gpus=$(failed_gpus | paste -sd ,)
  # A run on all GPUs makes the same pairs again.
  if [[ $gpus == *,* && $gpus == "$(gpus | paste -sd ,)" ]]; then
    gpus=all pairs=
  fi
  [[ -z $pairs ]] || gpus=
  echo "$start${rails:+ $rails}${gpus:+ [gpus $gpus]}${pairs:+ [retry $pairs]}$MARK"
}

# Drains the node for the report's root cause. A reason that the node already has stays, whoever set it and whatever the
# state, such as rebooting or invalid.
drain_node() {
  local reason
  reason=$(node_field Reason)
  [[ -n $reason ]] || return 0
  ! state_has "$(node_field StateComplete)" 'drain|down|fail' || return 0
  [[ $reason != none ]] || reason=$(drain_reason)
  scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="$reason"
}

# Runs gdr-doctor on the node's own behalf, and succeeds if the node is broken. A fault of one user, a busy GPU and a
# timeout do not count. A NIC that the config file names and the node lacks does.
finds_node_broken() {
  run_doctor --scope node "$@"
  echo "gdr-doctor: ${summary:-no report}"
  [[ -n $verdict ]] || complain "$report"
  [[ $verdict == not-ready ]] || report_fails_with device-missing 'nic\..*'
}

# Whether the last report has fewer GPUs on the bus than this. If so, it is replaced by a report that says so. The
# number is no flag of the first run, where it would replace a higher one of the config file.
lacks_gpus() {
  [[ -n $verdict ]] && (($(gpus_on_bus) < $1)) || return 1
  run_doctor --scope node --passive --expect-gpus "$1" --timeout 2
  [[ $verdict == not-ready ]]
}
