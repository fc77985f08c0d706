# ce4, ce5 and ce6: ARC 7 from Debian 13, in a root of its own, on the batch systems of batch.sh.
#   ce4  Slurm, whose jobs move to scratch folders. It has the LDAP infosys too.
#   ce5  HTCondor, whose jobs cannot see the front end's files. It holds tokens to WLCG's scopes.
#   ce6  The fork back end. It takes six jobs in a request, and keeps results for half a minute.

declare -A BATCH_SYSTEMS=([ce4]=slurm [ce5]=condor [ce6]=fork)
ROOT=/var/cache/arc7grid/trixie
ARC7_PACKAGES=(nordugrid-arc-{arex,client,infosys-ldap,arcctl,arcctl-service,plugins-needed,plugins-python}
               python3-nordugrid-arc ldap-utils procps iproute2 curl time openssl ca-certificates hostname
               xrootd-server xrootd-server-plugins xrootd-scitokens-plugins condor slurmctld slurmd slurm-client)

in_arc7_root() {
  DEBIAN_FRONTEND=noninteractive unshare --uts --pid --fork --root="$ROOT" --mount-proc sh -ec "hostname localhost; $1" \
    >"$ROOT/install.log" 2>&1 || { tail "$ROOT/install.log" >&2; return 1; }
}

install_arc7() {
  grep -qsxF "${ARC7_PACKAGES[*]}" "$ROOT/.complete" && return
  install_packages debootstrap
  apt-get update -qq
  mkdir -p "$ROOT"
  # shellcheck disable=SC2016
  [ -x "$ROOT/usr/bin/apt-get" ] || unshare --mount debootstrap --variant=minbase trixie "$ROOT" \
    "$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)" >/dev/null
  apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' >"$ROOT/etc/apt/apt.conf.d/99host" || true
  printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d"
  chmod +x "$ROOT/usr/sbin/policy-rc.d"
  # A-REX's package makes a host certificate, and fails unless the host's name resolves.
  echo "127.0.0.1 localhost" >"$ROOT/etc/hosts"
  in_arc7_root "apt-get update -qq; apt-get install -y -qq --no-install-recommends ${ARC7_PACKAGES[*]}"
  # HTCondor runs no job as nobody.
  grep -q ^griduser: "$ROOT/etc/passwd" || chroot "$ROOT" useradd --uid 2000 --create-home griduser
  # With bash 5.2's default, ARC 7.0's wrapper cannot move a job that has no hidden file to a scratch folder.
  # shellcheck disable=SC2016
  echo '[ -z "$BASH" ] || shopt -u globskipdots' >"$ROOT/etc/profile.d/dots.sh"
  echo "${ARC7_PACKAGES[*]}" >"$ROOT/.complete"
}

# `arc7 CMD` enters that root. Its mounts are private, so none outlives the command. In a mere chroot there could be no
# user namespaces, and so no Apptainer.
write_entrance() {
  cat >"$STATE/bin/arc7" <<ENTER
#!/bin/bash -e
[ "\${1:-}" = --inside ] || exec unshare --mount "\$0" --inside "\$@"
shift
mount --bind $ROOT $ROOT
for d in /dev /proc /tmp /etc/grid-security $APPTAINER $STATE $CHECKOUT "\$PWD"; do
  [ "\$d" = / ] || [ ! -d "\$d" ] || { mkdir -p "$ROOT\$d"; mount --rbind "\$d" "$ROOT\$d"; }
done
if node=\$(command -v node); then
  node=\$(realpath "\$node")
  mkdir -p "$ROOT\${node%/*}"; touch "$ROOT\$node"; mount --bind "\$node" "$ROOT\$node"
fi
for f in hosts resolv.conf; do mount --bind /etc/netns/$NET/\$f $ROOT/etc/\$f; done
export PATH=/usr/sbin:/usr/bin
pivot_root $ROOT $ROOT/mnt
umount --lazy /mnt
cd "\$PWD"
exec "\$@"
ENTER
  chmod +x "$STATE/bin/arc7"
}

start_arc7() {
  local name=$1 dir=$STATE/$1 scopes='' ldap='' limits='' wakeup='wakeupperiod = 10' lrms arex='' start_batch=''
  [ "$name" != ce4 ] || ldap=yes
  [ "$name" != ce5 ] || scopes='tokenscopes = wlcg'
  [ "$name" != ce6 ] || limits=$'maxjobs = -1 -1 -1 6 -1\ndefaultttl = 30 60'
  [ -z "$DEFAULT_PERIODS" ] || wakeup=
  certify "$name"
  mkdir -p "$dir/conf.d" "$dir/rte/ENV"
  # shellcheck disable=SC2016
  echo '[ "$1" != 1 ] || export PATH=$PATH:'"$APPTAINER/bin" >"$dir/rte/ENV/APPTAINER"
  "write_${BATCH_SYSTEMS[$name]}" "$name"
  cat >"$dir/arc.conf" <<CONF
[common]
hostname = $name.grid.test
x509_host_key = $dir/host-$name.grid.test-key.pem
x509_host_cert = $dir/host-$name.grid.test-cert.pem
[authgroup:users]
file = /etc/grid-security/testCA.allowed-subjects
voms = testvo * * *
authtokens = * $ISSUER * * /testvo
authtokens = * $LOGIN * * /testvo
[mapping]
map_to_user = users griduser:griduser
[lrms]
$lrms
[arex]
$wakeup
$arex
runtimedir = $dir/rte
tmpdir = /var/tmp/arc
$scopes
$limits
[arex/cache]
cachedir = /var/spool/arc/cache
[arex/data-staging]
[arex/ws]
[arex/ws/jobs]
allowaccess = users
[infosys]
${ldap:+[infosys/ldap]
bdii_database = mdb
bdii_breathe_time = 5
[infosys/nordugrid]}
[infosys/glue2]
admindomain_name = $name
${ldap:+[infosys/glue2/ldap]}
[infosys/cluster]
nodememory = 4096
[queue:main]
CONF
  cat >"$dir/inside" <<BOOT
hostname $name.grid.test
for d in /run /var/spool/arc /var/log/arc /var/lib/arc /var/tmp/arc; do mkdir -p \$d; mount -t tmpfs -o mode=755 none \$d; done
chmod 1777 /var/tmp/arc
mkdir -p /run/lock /var/spool/arc/{jobstatus,sessiondir,cache}
mount --bind $dir/arc.conf /etc/arc.conf
mount --bind $dir/conf.d /etc/arc.conf.d
mount --bind $STATE/vomsdir /etc/grid-security/vomsdir
cp $STATE/dhparam.pem /var/spool/arc/jobstatus/
$start_batch
arcctl rte enable ENV/PROXY ENV/APPTAINER
arcctl rte default ENV/APPTAINER
# A-REX last: it publishes at once, and for a minute calls the site critical if a port is not yet open.
for service in ${ldap:+infosys-ldap} arex-ws arex; do /etc/init.d/arc-\$service start; done
while :; do sleep 3600 & wait; done
BOOT
  echo "cd /; exec $STATE/bin/arc7 bash $dir/inside" >"$dir/boot"
  boot_site "$name"
}

arc7_is_ready() {
  run curl -s --cert "$STATE/home/proxy.pem" --capath $AUTHORITIES -H 'Accept: application/xml' \
    "https://$1.grid.test/arex/rest/1.0/info" | grep '<HealthState>ok'
}
