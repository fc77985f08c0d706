# ce1, ce2 and ce3: ARC 6 on Slurm, each with the LDAP infosys (2135), gmond (8649) and iperf3 (5201).

#            slots speed memory(MB) walltime(min) runtime environment
declare -A ARC6_SITES=(
  [ce1]="    2     1     2048       60            APPS/CHEM/GAUSS-9.1"
  [ce2]="    4     2     4096       1440          APPS/CHEM/GAUSS-10.2"
  [ce3]="    8     4     16384      2880          APPS/BIO/BLAST-2.13")

start_arc6() {
  if [ ! -f "$STATE/gmond.conf" ]; then
    sed -E 's/^ *(mcast_join|bind = 239).*//; s/^udp_send_channel \{/&\n  host = 127.0.0.1/' \
      /etc/ganglia/gmond.conf >"$STATE/gmond.conf"
    # OpenLDAP 2.5 no longer has cachesize, -h or -p; the sites see corrected copies of two scripts.
    grep -vP '^\tcachesize' /usr/share/arc/create-slapd-config >"$STATE/create-slapd-config"
    sed 's|-h %s -p %s|-H ldap://%s:%s|' /usr/sbin/bdii-update >"$STATE/bdii-update"
    chmod +x "$STATE/create-slapd-config" "$STATE/bdii-update"
  fi
  # shellcheck disable=SC2086
  write_arc6_site "$1" ${ARC6_SITES[$1]}
  boot_site "$1"
}

arc6_is_ready() {
  run ldapsearch -x -LLL -H "ldap://$1.grid.test:2135" -b o=glue objectClass=GLUE2ComputingShare | grep GLUE2ShareID
}

write_arc6_site() {
  local name=$1 slots=$2 speed=$3 memory=$4 walltime=$5 rte=$6 dir=$STATE/$1
  # ARC publishes the NorduGrid schema only beside GridFTP: ce1 and ce2 have both, ce3 has neither.
  local gridftp=
  [ "$name" = ce3 ] || gridftp=$'[gridftpd]\n[gridftpd/jobs]\nallowaccess = users'
  mkdir -p "$dir/rte/$(dirname "$rte")" "$dir/rte/ENV" "$dir/slurm"
  echo ':' >"$dir/rte/$rte"
  echo "export SITE_SPEED=$speed" >"$dir/rte/ENV/SPEED"
  # ce1 goes without Apptainer.
  # shellcheck disable=SC2016
  [ "$name" = ce1 ] || echo '[ "$1" != 1 ] || PATH=$PATH:'"$APPTAINER/bin" >>"$dir/rte/ENV/SPEED"
  # Two GPUs that are only a count.
  # shellcheck disable=SC2016
  echo '[ "$1" != 0 ] || export joboption_nodeproperty_0="--gres=gpu:$2"' >"$dir/rte/ENV/GPU"
  printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$dir/slurm/gres.conf"
  certify "$name"
  cat >"$dir/slurm/slurm.conf" <<CONF
ClusterName=$name
SlurmctldHost=$name
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
StateSaveLocation=/var/spool/arc/slurmctld
SlurmdSpoolDir=/var/spool/arc/slurmd
SlurmctldLogFile=/var/log/arc/slurmctld.log
SlurmdLogFile=/var/log/arc/slurmd.log
GresTypes=gpu
NodeName=$name CPUs=$slots RealMemory=$memory Gres=gpu:2
PartitionName=main Nodes=$name Default=YES MaxTime=$walltime
CONF
  echo CgroupPlugin=cgroup/v1 >"$dir/slurm/cgroup.conf"
  cat >"$dir/arc.conf" <<CONF
[common]
hostname = $name.grid.test
x509_host_key = $dir/host-$name.grid.test-key.pem
x509_host_cert = $dir/host-$name.grid.test-cert.pem
[authtokens]
[authgroup:users]
file = /etc/grid-security/testCA.allowed-subjects
voms = testvo * * *
authtokens = * $ISSUER * * /testvo
[mapping]
map_to_user = users nobody:nogroup
[lrms]
lrms = slurm
slurm_use_sacct = no
slurm_wakeupperiod = 3
[arex]
wakeupperiod = 10
# In a shared /tmp the sites would take each other's lock on scanning Slurm, and notice ended jobs minutes late.
tmpdir = /var/tmp/arc/tmp
runtimedir = $dir/rte
[arex/cache]
cachedir = /var/spool/arc/cache
[arex/data-staging]
[arex/ws]
[arex/ws/jobs]
allowaccess = users
$gridftp
[infosys]
[infosys/ldap]
bdii_database = mdb
bdii_breathe_time = 5
[infosys/nordugrid]
[infosys/glue2]
admindomain_name = $name
[infosys/glue2/ldap]
[infosys/cluster]
nodememory = $memory
[queue:main]
benchmark = specint2000 $((speed * 1000))
CONF
  cat >"$dir/boot" <<BOOT
hostname $name.grid.test
for d in /run /var/spool/arc /var/log/arc /var/lib/arc /var/tmp/arc; do mkdir -p \$d; mount -t tmpfs -o mode=755 none \$d; done
mkdir -p /run/lock /var/spool/arc/{jobstatus,slurmctld,slurmd}
mkdir -m 1777 /var/tmp/arc/tmp
mount --bind $dir/arc.conf /etc/arc.conf
mount --bind $dir/slurm /etc/slurm
mount --bind $STATE/vomsdir /etc/grid-security/vomsdir
mount --bind $STATE/create-slapd-config /usr/share/arc/create-slapd-config
mount --bind $STATE/bdii-update /usr/sbin/bdii-update
cp $STATE/dhparam.pem /var/spool/arc/jobstatus/
slurmctld
slurmd -N $name
arcctl rte enable $rte ENV/SPEED
[ $name != ce3 ] || arcctl rte enable ENV/GPU
arcctl rte default ENV/SPEED
/etc/init.d/arc-infosys-ldap start
${gridftp:+/etc/init.d/arc-gridftpd start}
/etc/init.d/arc-arex start
/etc/init.d/arc-arex-ws start
gmond -c $STATE/gmond.conf
iperf3 --server --daemon
while :; do sleep 3600 & wait; done
BOOT
}
