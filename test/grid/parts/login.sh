# login.grid.test: oidc-provider, with the device flow. Its access tokens last $MINIGRID_TOKEN_SECONDS, or two minutes.

start_login() {
  local host=$STATE/login/host-login.grid.test
  certify login
  cat >"$STATE/login/boot" <<BOOT
cd $CHECKOUT
$(command -v node) --import tsx test/grid/parts/login.ts $LOGIN $(address_of login) $host-cert.pem $host-key.pem \
  ${MINIGRID_TOKEN_SECONDS:-120}
BOOT
  boot "$NET" login
}

login_is_ready() {
  run curl -sf --capath $AUTHORITIES $LOGIN/.well-known/openid-configuration
}
