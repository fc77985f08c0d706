# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154
# A part of write-fixture. It needs curl, BusyBox and Apptainer too. The user's files are in each home's folder work/.
#
#   table    Rows A to D, seen through with --fetch out. B has failed, and the others have been cleaned
#   several  A table's batch (E, F) and an array's (1, 2). F and member 1 have failed
#   array    One task has ended unseen, and three are queued
#   packed   A settled pack (1, 2), one that has ended unseen with a failure (3, 4), and a queued one (5, 6)
#   paused   30 rows that fail until the home has a file `mended`
#   tes      Tasks that are complete, have ended well unseen, and have failed unseen. tes-ids names them

leave_campaigns() {
  export ARCBROKER_HOME=$HOME/$1
  mkdir -p "$ARCBROKER_HOME/work"
  cd "$ARCBROKER_HOME/work" || exit
  printf 'owner = "user"\n[service]\nport = 8704\nsites = ["local:tes?slots=3"]\n[tracking]\ninterval = 1\n%s\n' "$2" >../settings.toml
  cat >fit.sh <<'END'
#!/bin/sh
home=${HOME%/local/*}
echo "$1" >>"$home/runs"
case $1 in array-1 | packed-3) until [ -e "$home/gate" ]; do sleep 0.1; done ;; esac
echo "$1 $2 first" >result
[ "$2" != -1 ] && { [ "$2" != broken ] || [ -e "$home/mended" ]; }
END
  template() { echo "&(jobname=$1)(executable=fit.sh)(arguments=$1 $2)(stderr=errors)(outputfiles=(result \"\"))"; }
  has_run() { grep -qsx "$1" ../runs; }
  template '$(name)' '$(mass)' >rows.xrsl
  template '"array-"$(INDEX)' 1 >array.xrsl
  template '"member-"$(INDEX)' '"-"$(INDEX)' >members.xrsl
  printf 'name,mass\nA,30\nB,-1\nC,20\nD,10\n' >table.csv
  printf 'name,mass\nE,5\nF,-1\n' >several.csv
  printf 'name,mass\npacked-1,1\npacked-2,2\n' >settled.csv
  printf 'name,mass\npacked-3,3\npacked-4,-1\npacked-5,5\npacked-6,6\n' >packed.csv
  { echo name,mass && seq -f 'paused-%g,broken' 30; } >paused.csv

  arcsub -C local:free --campaign table --parameters table.csv rows.xrsl --fetch out || true
  arcsub -C local:free --campaign several --parameters several.csv rows.xrsl
  arcsub -C local:free --campaign several --array 1-2 members.xrsl --wait || true
  arcbroker wait several || true
  arcsub -C 'local:slow?slots=1' --campaign paused --parameters paused.csv rows.xrsl --wait || true
  arcsub -C 'local:packs?slots=1' --campaign packed --parameters settled.csv --pack 2 rows.xrsl --wait
  leave_tes_tasks
  arcsub -C 'local:one?slots=1' --campaign array --array 1-4 array.xrsl
  arcsub -C 'local:packs?slots=1' --campaign packed --parameters packed.csv --pack 2 rows.xrsl
  await has_run array-1
  await has_run packed-3
  arcbroker status packed
  open_gate
}

leave_tes_tasks() {
  local token id service
  token=$(arcbroker token issue --operator | tee ../operator.token)
  tes() { curl -sSf -H "Authorization: Bearer $token" "${@:2}" "http://127.0.0.1:8704/ga4gh/tes/v1/$1"; }
  is_in() { tes "tasks/$1" | grep -q "$2"; }
  create() {
    tes tasks --json '{"name": "'"$1"'", "tags": {"campaign": "tes"}, "inputs": [{"path": "/in/data", "content": "stored"}],
      "executors": [{"image": "/home/image", "command": ["sh", "-c", "cp /in/data /out/result; '"$2"'"]}],
      "outputs": [{"path": "/out/result", "url": "'"$PWD/$1"'.txt"}]}' | cut -d'"' -f4 | tee -a ../tes-ids
  }
  local apptainer
  apptainer=$(cd "$tests/.." && "$node" --import tsx --input-type=module -e '
    import { buildRoot, pathWithApptainer } from "./test/support/apptainer.ts";
    if (!fs.existsSync("/home/image")) buildRoot("/home/image");
    console.log(pathWithApptainer());')
  PATH=$apptainer arcbroker serve & service=$!
  await tes service-info
  await is_in "$(create complete true)" COMPLETE
  local gated='until [ -e /srv/gate ]; do sleep 0.1; done'
  for id in "$(create unseen "$gated")" "$(create failing "$gated; exit 7")"; do await is_in "$id" RUNNING; done
  kill -KILL $service
  for folder in ../local/tes/jobs/*/work; do touch "$folder/gate"; done
  await is_idle
}
