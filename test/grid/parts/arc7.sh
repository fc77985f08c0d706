# ce4 and ce5: ARC 7 from Debian 13, in a chroot, on the fork back end. ce4 is as the packages make it, with the LDAP
# infosys. ce5 has REST alone, and holds tokens to WLCG's scopes.

ROOT=/var/cache/arc7grid/trixie
ARC7_PACKAGES=(nordugrid-arc-{arex,client,infosys-ldap,arcctl,arcctl-service,plugins-needed,plugins-python}
               python3-nordugrid-arc ldap-utils procps iproute2 curl time openssl ca-certificates hostname
               xrootd-server xrootd-server-plugins xrootd-scitokens-plugins)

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
  DEBIAN_FRONTEND=noninteractive unshare --uts --pid --fork --root="$ROOT" --mount-proc sh -ec \
    "hostname localhost; apt-get update -qq; apt-get install -y -qq --no-install-recommends ${ARC7_PACKAGES[*]}" \
    >"$ROOT/install.log" 2>&1 || { tail "$ROOT/install.log" >&2; return 1; }
  echo "${ARC7_PACKAGES[*]}" >"$ROOT/.complete"
}

# `arc7 CMD` enters the chroot. Its mounts are private, so none outlives the command.
write_entrance() {
  cat >"$STATE/bin/arc7" <<ENTER
#!/bin/bash -e
[ "\${1:-}" = --inside ] || exec unshare --mount "\$0" --inside "\$@"
shift
for d in /dev /proc /tmp /etc/grid-security $STATE $CHECKOUT "\$PWD"; do
  [ "\$d" = / ] || { mkdir -p "$ROOT\$d"; mount --rbind "\$d" "$ROOT\$d"; }
done
if node=\$(command -v node); then
  node=\$(realpath "\$node")
  mkdir -p "$ROOT\${node%/*}"; touch "$ROOT\$node"; mount --bind "\$node" "$ROOT\$node"
fi
for f in hosts resolv.conf; do mount --bind /etc/netns/$NET/\$f $ROOT/etc/\$f; done
PATH=/usr/sbin:/usr/bin exec unshare --root=$ROOT --wd="\$PWD" "\$@"
ENTER
  chmod +x "$STATE/bin/arc7"
}

start_arc7() {
  local name=$1 dir=$STATE/$1 scopes='' ldap=''
  if [ "$name" = ce4 ]; then ldap=yes; else scopes='tokenscopes = wlcg'; fi
  certify "$name"
  mkdir "$dir/conf.d"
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
map_to_user = users nobody:nogroup
[lrms]
lrms = fork
[arex]
wakeupperiod = 10
tmpdir = /var/tmp/arc
$scopes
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
arcctl rte enable ENV/PROXY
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
