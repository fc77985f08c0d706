# voms.grid.test:15000: a VOMS server on MariaDB, named in ~/.arc/vomses. It gives attributes for a day at most. Its
# one member, whose certificate and key are in $MINIGRID_MEMBER, is in /testvo and /testvo/chem, with the role production.

VOMS_PREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/arcbroker/voms

install_voms() {
  install_packages voms-mysql-plugin mariadb-server-core mariadb-client-core
  # Debian's server drops every request of the REST interface.
  [ -x "$VOMS_PREFIX/sbin/voms" ] || micromamba create --yes --quiet --prefix "$VOMS_PREFIX" --channel conda-forge voms=2.1.3
}

# The sites know the server by its certificate. The member's ready-made proxy needs no running server.
write_vo() {
  local dir=$STATE/voms server=$STATE/voms/host-voms.grid.test member=$STATE/member
  certify voms
  mkdir -p "$STATE/vomsdir/testvo" /etc/grid-security/vomsdir
  printf '%s\n' "$(name_in "$server-cert.pem" subject)" "$(name_in "$server-cert.pem" issuer)" \
    >"$STATE/vomsdir/testvo/voms.grid.test.lsc"
  certify_user Member "$member" --no-auth
  touch "$dir/random"
  RANDFILE=$dir/random voms-proxy-fake -q -rfc -bits 2048 -hours 12 -certdir $AUTHORITIES \
    -cert "$member/usercert.pem" -key "$member/userkey.pem" -hostcert "$server-cert.pem" -hostkey "$server-key.pem" \
    -voms testvo -uri voms.grid.test:15000 -fqan /testvo/Role=production -fqan /testvo -out "$STATE/home/voms-proxy.pem"
}

start_voms() {
  local dir=$STATE/voms server=$STATE/voms/host-voms.grid.test member=$STATE/member/usercert.pem
  mkdir -p "$STATE/home/.arc" "$dir/data"
  printf '"%s" ' testvo voms.grid.test 15000 "$(name_in "$server-cert.pem" subject)" testvo >"$STATE/home/.arc/vomses"
  echo >>"$STATE/home/.arc/vomses"
  # The server insists on exactly this mode.
  install -m 640 /dev/stdin "$dir/password" <<<unchecked
  cat - /usr/share/voms/voms-mysql.data <<<'CREATE DATABASE voms; USE voms;' >"$dir/voms.sql"
  cat >>"$dir/voms.sql" <<SQL
DELETE FROM version; INSERT INTO version VALUES (2);
DELETE FROM seqnumber; INSERT INTO seqnumber VALUES ('00');
INSERT INTO ca (cid, ca) VALUES (100, '$(name_in "$member" issuer)');
INSERT INTO usr (userid, dn, ca) VALUES (1, '$(name_in "$member" subject)', 100);
INSERT INTO groups (gid, dn, parent, must) VALUES (1, '/testvo', 1, 1), (2, '/testvo/chem', 1, 1);
INSERT INTO roles (rid, role) VALUES (1, 'production');
INSERT INTO m (userid, gid, rid) VALUES (1, 1, NULL), (1, 2, NULL), (1, 1, 1);
SQL
  cat >"$dir/boot" <<BOOT
mariadbd --no-defaults --user=root --datadir=$dir/data --socket=$dir/socket --bind-address=127.0.0.1 --skip-grant-tables \
  --innodb-log-file-size=4M --innodb-flush-log-at-trx-commit=0 &
until mariadb --no-defaults --socket=$dir/socket -e 'SELECT 1'; do sleep 0.2; done
mariadb --no-defaults --socket=$dir/socket <$dir/voms.sql
$VOMS_PREFIX/sbin/voms --vo=testvo --port=15000 --code=15000 --uri=voms.grid.test:15000 --timeout=86400 --logfile=$dir/log \
  --sqlloc=/usr/lib/voms/libvomsmysql.so --dbname=voms --username=voms --passfile=$dir/password \
  --contactstring=127.0.0.1 --mysql-port=3306 \
  --x509_cert_dir=$AUTHORITIES --x509_user_cert=$server-cert.pem --x509_user_key=$server-key.pem
wait
BOOT
  boot "$NET" voms
}

voms_is_ready() {
  run curl -s --capath $AUTHORITIES --cert "$STATE/member/usercert.pem" --key "$STATE/member/userkey.pem" \
    https://voms.grid.test:15000/generate-ac | grep '<ac>'
}
