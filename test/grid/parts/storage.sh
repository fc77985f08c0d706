# Two storage servers, whose files are in $MINIGRID_STORAGE/xrootd and $MINIGRID_STORAGE/apache.
# xrootd.grid.test:1094 wants the grid user's proxy or a token with storage scopes. dav.grid.test, Apache's mod_dav, is open
# to all; it redirects /moved/ to its own root and /xrootd/ to the other server.

XROOTD=https://xrootd.grid.test:1094

install_storage() {
  install_packages xrootd-server xrootd-server-plugins xrootd-scitokens-plugins apache2-bin
}

start_storage() {
  mkdir -p "$STATE"/storage/{xrootd,apache}
  start_xrootd
  start_apache
  chown nobody "$STATE"/storage/*
}

storage_is_ready() {
  run curl -s --capath $AUTHORITIES $XROOTD/ && run curl -s --capath $AUTHORITIES https://dav.grid.test/
}

start_xrootd() {
  local dir=$STATE/xrootd issuer
  certify xrootd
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
oss.localroot $STATE/storage/xrootd
xrd.port 1094
xrd.protocol XrdHttp:1094 libXrdHttp.so
xrd.tls $dir/host-xrootd.grid.test-cert.pem $dir/host-xrootd.grid.test-key.pem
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
  cat >"$dir/boot" <<BOOT
# The token library fetches an issuer's keys with the system's authorities alone.
mount --bind $dir/bundle.pem /etc/ssl/certs/ca-certificates.crt
XDG_CACHE_HOME=$dir xrootd -R nobody -c $dir/xrootd.conf
BOOT
  boot "$NET" xrootd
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
DocumentRoot $STATE/storage/apache
DavLockDB $dir/locks
LimitRequestBody 0
Redirect 307 /moved/ https://dav.grid.test/
Redirect 307 /xrootd/ $XROOTD/
<Directory $STATE/storage/apache>
  Dav On
</Directory>
CONF
  chown nobody "$dir"
  echo "apache2 -d $dir -f $dir/httpd.conf -D FOREGROUND" >"$dir/boot"
  boot "$NET" dav
}
