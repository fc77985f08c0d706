# The batch systems of the ARC 7 sites. Each sets start_arc7's lines for arc.conf's [lrms] and [arex], and for the boot
# script. A-REX publishes at once, and not again for minutes, so the batch system must have its nodes before it starts.
# $MINIGRID_CORES sets the size of both, and $MINIGRID_USER_JOBS how many jobs of a user A-REX gives Slurm at a time.
# shellcheck disable=SC2034

write_fork() {
  lrms='lrms = fork'
}

write_slurm() {
  local name=$1 dir=$STATE/$1 scan='slurm_wakeupperiod = 3' schedule=SchedulerParameters=batch_sched_delay=0
  [ -z "$DEFAULT_PERIODS" ] || scan='' schedule=''
  mkdir "$dir/slurm"
  cat >"$dir/slurm/slurm.conf" <<CONF
ClusterName=$name
SlurmctldHost=$name
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=5
SlurmdParameters=config_overrides
$schedule
StateSaveLocation=/var/spool/arc/slurmctld
SlurmdSpoolDir=/var/spool/arc/slurmd
SlurmctldLogFile=/var/log/arc/slurmctld.log
SlurmdLogFile=/var/log/arc/slurmd.log
NodeName=$name CPUs=${MINIGRID_CORES:-16} RealMemory=32768
PartitionName=main Nodes=$name Default=YES MaxTime=1440 DefMemPerCPU=2048
CONF
  echo CgroupPlugin=disabled >"$dir/slurm/cgroup.conf"
  lrms=$'lrms = slurm\nslurm_use_sacct = no\n'$scan
  arex=$'scratchdir = /var/tmp/arc/scratch\n'${MINIGRID_USER_JOBS:+maxjobs = -1 -1 $MINIGRID_USER_JOBS -1 -1}
  start_batch="mount --bind $dir/slurm /etc/slurm
mkdir /var/spool/arc/{slurmctld,slurmd}
mkdir -m 1777 /var/tmp/arc/scratch
slurmctld; slurmd -N $name
until sinfo -ht idle | grep idle; do sleep 1; done"
}

write_condor() {
  local name=$1 dir=$STATE/$1 scan=/usr/share/arc/scan-condor-job
  mkdir "$dir/condor"
  cat >"$dir/condor/site" <<CONF
DAEMON_LIST = MASTER SCHEDD COLLECTOR NEGOTIATOR STARTD
CONDOR_HOST = $name.grid.test
NETWORK_INTERFACE = $(address_of "$name")
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
SEC_DEFAULT_AUTHENTICATION_METHODS = FS CLAIMTOBE
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
UID_DOMAIN = grid.test
TRUST_UID_DOMAIN = true
NUM_CPUS = ${MINIGRID_CORES:-24}
MEMORY = 49152
use feature : PartitionableSlot
RUNBENCHMARKS = false
BASE_CGROUP =
MOUNT_UNDER_SCRATCH = /tmp,/var/spool/arc
CONF
  cp "$ROOT$scan" "$dir/scan"
  if [ -z "$DEFAULT_PERIODS" ]; then
    printf '%s = 3\n' NEGOTIATOR_{INTERVAL,CYCLE_DELAY,MIN_INTERVAL} {PERIODIC_EXPR,STARTER_UPDATE,PID_SNAPSHOT}_INTERVAL \
      SHADOW_QUEUE_UPDATE_INTERVAL >"$dir/condor/periods"
    # ARC has no setting for this.
    sed -i 's/wakeupperiod=60/wakeupperiod=3/' "$dir/scan"
  fi
  lrms='lrms = condor'
  arex=$'shared_filesystem = no\nscratchdir = /var/lib/condor/execute'
  start_batch="for d in /var/{log,spool,lib}/condor /var/lib/condor/execute /run/{,lock/}condor; do
  mkdir -p \$d; mount -t tmpfs -o mode=755,uid=condor,gid=condor none \$d
done
mount --bind $dir/condor /etc/condor/config.d
mount --bind $dir/scan $scan
condor_master
until condor_status -af Name | grep .; do sleep 1; done"
}
