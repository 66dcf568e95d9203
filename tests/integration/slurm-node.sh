# shellcheck shell=bash
# A one-node Slurm with our three scripts, on loopback. Source it on a staged node, in namespaces of its own.
set -u
scripts=$(realpath "${BASH_SOURCE[0]%/*}/../../packaging/examples/slurm")

use_binary() { printf 'GDR_DOCTOR=%s\nexport SLURM_CONF=%s\n' "$1" "$SLURM_CONF" >/etc/default/gdr-doctor; }
faults() { printf '%s\n' "$@" >/.stage/faults; }
health_check() { env -i SLURMD_NODENAME=localhost scripts/gdr-health-check >/dev/null; }
show() { echo "$1: $(sinfo -ho '%T %E')"; }
reaches() { await "[[ \$(sinfo -ho %T) == $1 ]]"; }

await() {
  for _ in {1..600}; do
    eval "$1" && return
    sleep 0.1
  done
  echo "gave up waiting for $1: $(sinfo -ho '%T %E')" >&2
  exit 1
}

job() {
  echo "$1: $(timeout 60 srun "${@:2}" echo ran 2>&1 | paste -sd '|')"
  reaches idle
}

# Returns once its prolog has stopped the job, and the node has let go of it.
failing_job() {
  sbatch --quiet --gpus="$1" -o "$PWD/job.log" --job-name=failing --wrap "touch $PWD/never-runs"
  await "[[ \$(squeue -hn failing -o %r) == *held* ]]"
  scancel --name=failing
  await "[[ \$(sinfo -hO StateComplete:99) != *completing* ]]"
}

resume() {
  scontrol update NodeName=localhost State=RESUME
  reaches idle
}

write_slurm_conf() {
  cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$PWD/munge.sock
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/pgid
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
Prolog=$PWD/scripts/gdr-prolog
TaskProlog=$PWD/scripts/gdr-task-prolog
HealthCheckProgram=$PWD/scripts/gdr-health-check
HealthCheckInterval=0
RebootProgram=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:$1
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
  echo "Name=gpu File=/dev/nvidia[0-$(($1 - 1))]" >gres.conf
  echo 'CgroupPlugin=cgroup/v1' >cgroup.conf # unused; it keeps slurmd from looking for cgroups on the stage
}

# start_slurm BINARY FOLDER GPUS. What the scripts send to the system log lands in FOLDER/syslog.
start_slurm() {
  ip link set lo up
  ip addr add 127.0.0.2/8 dev lo # Slurm resolves no name while 127.0.0.1 is the only address
  hostname localhost
  mount -t tmpfs none /var/lib
  cd "$2" && mkdir state spool && cp "$1" gdr-doctor && cp -r "$scripts" scripts || exit
  export SLURM_CONF=$PWD/slurm.conf
  use_binary "$PWD/gdr-doctor"
  write_slurm_conf "$3"
  socat -u UNIX-RECV:/dev/log CREATE:syslog &
  mungekey -c -k key
  munged -F --force --key-file="$PWD/key" --socket="$PWD/munge.sock" --pid-file="$PWD/munged.pid" \
    --seed-file="$PWD/seed" 2>munged.log &
  await '[[ -S munge.sock ]]'
  slurmctld -D >slurmctld.log 2>&1 &
  slurmd -D >slurmd.log 2>&1 &
  reaches idle
}
