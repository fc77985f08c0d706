# www.grid.test: a plain web server, which is also the issuer of the tokens that `minigrid token` prints.

start_web() {
  local dir=$STATE/www host=$STATE/www/host-www.grid.test modulus
  certify www
  mkdir -p "$dir/files/.well-known"
  cat >"$dir/boot" <<BOOT
cd $dir/files
python3 - <<PYTHON
import http.server, ssl, urllib.parse
class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # ARC puts the whole URL into its request line.
    def translate_path(self, url):
        return super().translate_path(urllib.parse.urlsplit(url).path)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("$host-cert.pem", "$host-key.pem")
server = http.server.ThreadingHTTPServer(("$(address_of www)", 443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
PYTHON
BOOT

  # A-REX trusts a token only if it can fetch the issuer's key over HTTPS.
  echo "{\"issuer\":\"$ISSUER\",\"jwks_uri\":\"$ISSUER/keys\"}" >"$dir/files/.well-known/openid-configuration"
  modulus=$(openssl rsa -in "$host-key.pem" -noout -modulus | cut -d= -f2 | basenc --base16 --decode | base64url)
  echo "{\"keys\":[{\"kty\":\"RSA\",\"alg\":\"RS256\",\"kid\":\"1\",\"e\":\"AQAB\",\"n\":\"$modulus\"}]}" >"$dir/files/keys"
  token >"$STATE/home/token"
  boot "$NET" www
}

base64url() {
  basenc --base64url --wrap=0 | tr -d =
}

token() {
  local seconds=${1:-43200} subject=${2:-token-user} scope=${3:-compute.create compute.read compute.modify compute.cancel}
  local now body
  now=$(date +%s)
  # A-REX 7.0 takes the usual string for a single scope, and xrootd takes nothing but a string.
  if [[ $scope = storage.* ]]; then scope="\"$scope\""; else scope="[\"${scope// /\",\"}\"]"; fi
  body=$(printf '{"alg":"RS256","kid":"1"}' | base64url).$(
    printf '{"wlcg.ver":"1.0","iss":"%s","sub":"%s","aud":"%s","wlcg.groups":["/testvo"],"scope":%s,"iat":%d,"nbf":%d,"exp":%d}' \
      $ISSUER "$subject" $AUDIENCE "$scope" "$now" "$now" $((now + seconds)) | base64url)
  echo "$body.$(printf %s "$body" | openssl dgst -sha256 -sign "$STATE/www/host-www.grid.test-key.pem" | base64url)"
}
