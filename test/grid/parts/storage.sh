# Three storage servers, each with its files in a folder of its name under $MINIGRID_STORAGE.
# xrootd.grid.test:1094 is Debian 12's xrootd 5.5, which reads the names of headers by their case, so that ARC cannot
# write to it. se.grid.test:1095 is Debian 13's xrootd. Both want the grid user's proxy, or a token with storage scopes.
# dav.grid.test, Apache's mod_dav, is open to all. It redirects /moved/ to its own root, and /se/ to that server.

XROOTD=https://xrootd.grid.test:1094
SE=https://se.grid.test:1095

install_storage() {
  install_packages xrootd-server xrootd-server-plugins xrootd-scitokens-plugins apache2-bin
  install_arc7
}

start_storage() {
  install -d -o nobody "$STATE"/storage/{xrootd,se,dav}
  start_xrootd xrootd ${XROOTD##*:}
  start_xrootd se ${SE##*:} "$STATE/bin/arc7"
  start_apache
}

storage_is_ready() {
  run curl -s --fail-early --capath $AUTHORITIES $XROOTD/ $SE/ https://dav.grid.test/
}

start_xrootd() {
  local name=$1 port=$2 enter=${3:-} dir=$STATE/$1 issuer
  certify "$name"
  echo "\"$(name_in "$STATE/home/.globus/usercert.pem" subject)\" user" >"$dir/grid-mapfile"
  echo "u user / a" >"$dir/authdb"
  printf '[Global]\naudience = %s\n' $AUDIENCE >"$dir/scitokens.conf"
  for issuer in $ISSUER $LOGIN; do
    printf '[Issuer %s]\nissuer = %s\nbase_path = /\n' "${issuer#https://}" "$issuer" >>"$dir/scitokens.conf"
  done
  cat >"$dir/xrootd.conf" <<CONF
all.export /
all.adminpath $dir
all.pidpath $dir
oss.localroot $STATE/storage/$name
xrd.port $port
xrd.protocol XrdHttp:$port libXrdHttp.so
xrd.tls $dir/host-$name.grid.test-cert.pem $dir/host-$name.grid.test-key.pem
xrd.tlsca certdir $dir/certificates
xrootd.chksum adler32
http.gridmap $dir/grid-mapfile
http.header2cgi Authorization authz
ofs.authorize
ofs.authlib ++ libXrdAccSciTokens.so config=$dir/scitokens.conf
acc.authdb $dir/authdb
CONF
  mkdir "$dir/certificates"
  cp -L $AUTHORITIES/*.0 "$dir/certificates"
  cat "$dir"/certificates/* >"$dir/bundle.pem"
  chown -R nobody "$dir"
  cat >"$dir/inside" <<BOOT
# The token library fetches an issuer's keys with the system's authorities alone.
mount --bind $dir/bundle.pem /etc/ssl/certs/ca-certificates.crt
XDG_CACHE_HOME=$dir xrootd -R nobody -c $dir/xrootd.conf
BOOT
  echo "cd /; exec $enter bash $dir/inside" >"$dir/boot"
  boot "$NET" "$name"
}

start_apache() {
  local dir=$STATE/dav module
  certify dav
  for module in mpm_event authz_core alias ssl dav dav_fs; do
    echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
  done >"$dir/httpd.conf"
  cat >>"$dir/httpd.conf" <<CONF
ServerName dav.grid.test
Listen $(address_of dav):443
User nobody
Group nogroup
PidFile $dir/httpd.pid
ErrorLog $dir/error.log
SSLEngine on
SSLCertificateFile $dir/host-dav.grid.test-cert.pem
SSLCertificateKeyFile $dir/host-dav.grid.test-key.pem
DocumentRoot $STATE/storage/dav
DavLockDB $dir/locks
LimitRequestBody 0
Redirect 307 /moved/ https://dav.grid.test/
Redirect 307 /se/ $SE/
<Directory $STATE/storage/dav>
  Dav On
</Directory>
CONF
  chown nobody "$dir"
  echo "apache2 -d $dir -f $dir/httpd.conf -D FOREGROUND" >"$dir/boot"
  boot "$NET" dav
}
