# shellcheck shell=sh
# shellcheck disable=SC2154
# Follows run.sh. Hands results back as two files at the top of the job's folder, which every site returns: an archive,
# which is the files' bytes and nothing else, and a manifest, which manifest.ts describes. Both only ever grow.

arc_archive=$arc_home/$arc_own-archive arc_manifest=$arc_home/$arc_own-manifest
arc_size=0 arc_lost=0 arc_sent=0 arc_stored='' arc_beside='' arc_waiting=0
arc_newline='
'

record() {
  printf '%s\000' "$*" >>"$arc_manifest" || arc_lost=1
}

# store PATH... Puts files, and the files in folders, into the archive.
store() {
  walk store_file "$@"
}

store_file() {
  case $1 in
    *"$arc_newline"*) enter archive "$1" ;;
    *) arc_stored=$arc_stored$1$arc_newline && queued ;;
  esac
}

# expect PATH... Notes the checksums of files that the site is to return by itself, and stores those that it would drop.
expect() {
  walk expect_file "$@"
}

expect_file() {
  case ${arc_flat:+flat}$1 in
    flat./*/* | *"$arc_newline"*) store_file "$1" ;;
    *) if [ -L "$1" ]; then store_file "$1"; else arc_beside=$arc_beside$1$arc_newline && queued; fi ;;
  esac
}

# Files are dealt with many at a time, as starting a process costs more than copying a small one.
queued() {
  arc_waiting=$((arc_waiting + 1))
  [ $arc_waiting -lt 200 ] || flush
}

flush() {
  enter_lines archive "$arc_stored"
  enter_lines beside "$arc_beside"
  arc_stored='' arc_beside='' arc_waiting=0
}

enter_lines() {
  set -f
  IFS=$arc_newline
  # shellcheck disable=SC2086
  set -- "$1" $2
  unset IFS
  set +f
  enter "$@"
}

# enter PLACE FILE... A file may be growing still, at the hands of a process that the program left behind.
enter() {
  [ $# -gt 1 ] || return 0
  try_entering "$@" || { signal_all KILL; try_entering "$@"; } || arc_lost=1
}

try_entering() {
  arc_place=$1
  shift
  if [ $# = 1 ]; then arc_sums=$(cksum <"$1"); else arc_sums=$(cksum "$@"); fi || return
  if [ "$arc_place" = archive ]; then in_turn append "$@"; else record_files "$@"; fi
}

# in_turn COMMAND... Only the lanes of a pack have anybody to wait for.
in_turn() {
  "$@"
}

# Fails unless the archive has grown by what was summed. Where the writing ended tells that without a process.
append() {
  arc_offset=$arc_size
  { cat "$@"; read -r _ arc_size 2>/dev/null </proc/self/fdinfo/1; } >>"$arc_archive"
  record_files "$@"
  [ "$arc_offset" = "$arc_size" ] || arc_size=$(wc -c <"$arc_archive")
  [ "$arc_offset" = "$arc_size" ]
}

record_files() {
  arc_at=-
  for arc_entered; do
    arc_sum=${arc_sums%%"$arc_newline"*} arc_sums=${arc_sums#*"$arc_newline"}
    arc_bytes=${arc_sum#* }
    arc_bytes=${arc_bytes%% *}
    [ "$arc_place" = beside ] || arc_at=$arc_offset arc_offset=$((arc_offset + arc_bytes))
    record "file $arc_number $arc_at $arc_bytes ${arc_sum%% *} ${arc_entered#./}"
  done
}

# send FOLDER URL. Has the site send each file of a folder to storage, under the URL of its own folder there.
send() {
  arc_base=$1 arc_url=$2
  walk send_member "$1"
}

send_member() {
  case $1 in
    # The list cannot hold such a name, so the file is kept for download.
    *"$arc_newline"*) store_file "$1" ;;
    *) send_file "$1" "$arc_url${1#"$arc_base"/}" ;;
  esac
}

# A-REX reads what else to send from a list. It has HTCondor return only declared names, which these cannot be.
send_file() {
  arc_sent=$((arc_sent + 1))
  duplicate "$1" "$arc_outlet/$arc_own-sent-$arc_sent"
  printf '%s\n' "$2" | sed "s/[\\ ]/\\\\&/g; s/^/$arc_own-sent-$arc_sent /" >>"$arc_outlet/$arc_own-sent" || arc_lost=1
}

# listed FILE. Each line of the file names an output, and perhaps its destination.
# shellcheck disable=SC2162
listed() {
  [ -f "$1" ] || return 0
  while read arc_name arc_url || [ -n "$arc_name" ]; do
    arc_name=./${arc_name#/}
    case $arc_name:$arc_url in
      ./:) ;;
      *:) store "${arc_name%/}" ;;
      */:*) send "${arc_name%/}" "${arc_url%/}/" ;;
      *) send_file "$arc_name" "$arc_url" ;;
    esac
  done <"$1"
}

# Gathers the outputs of the run that has just ended, by the function `outputs`, and then records its end.
hand_back() {
  arc_exit=$arc_status
  clock
  arc_ended=$arc_time arc_user=- arc_system=- arc_peak=-
  [ ! -s "$arc_own/fault" ] || give_up "$(cat "$arc_own/fault")"
  [ ! -s "$arc_own/times" ] || { read -r _ && read -r arc_user arc_system; } <"$arc_own/times"
  [ ! -s "$arc_own/peak" ] || while read -r arc_line; do arc_peak=$arc_line; done <"$arc_own/peak"
  outputs
  flush
  [ "$arc_lost" != 0 ] || record "$arc_ending $arc_number $arc_exit $arc_ended $arc_user $arc_system $arc_peak"
  [ "$arc_lost" = 0 ] || give_up 'cannot store the job'\''s results; is the disk full?'
}

# Ends the job by the site's fault. The disk may be full, so room is made for saying so.
give_up() {
  cd "$arc_home" && rm -rf "$arc_own/work/$arc_number" "$arc_own/cache"
  record "fault $1"
  exit 213
}

# Runs a job that is no pack. Its limit comes by the environment, as only the job's site knows it.
launch() {
  arc_number=0 arc_seconds=${ARCBROKER_SECONDS:-0} arc_outlet=.
  [ "$(cd "${_CONDOR_SCRATCH_DIR:-.}" && pwd -P)" != "${arc_top%/*}" ] || arc_outlet=..
  # Release 1 may have created the job, and then its site keeps that folder in place of the two files.
  if [ -z "${ARCBROKER_SECONDS-}" ] && mkdir -p "$arc_own/outputs"; then
    arc_archive=$arc_home/$arc_own/outputs/$arc_own-archive arc_manifest=$arc_home/$arc_own/outputs/$arc_own-manifest
  fi
  unset ARCBROKER_SECONDS ARCBROKER_FLAT
  rm -f "$arc_archive" "$arc_manifest" "$arc_own/fault" "$arc_own"/started* "$arc_outlet/$arc_own"-sent*
  clock
  arc_started=$arc_time
  run 0 "$arc_seconds" "$@"
  record arcbroker-results 1 job
  record "start 0 $arc_started"
  [ -z "${arc_notice-}" ] || end_segment
  hand_back
  record over
  exit "$arc_exit"
}

# HTCondor's files must be neither in the program's way nor among its results. Where the job's folder is shared, the
# log is the one that A-REX reads, and goes only if the job needs its name.
clear_site_files() {
  [ -f condorjob.jdl ] || return 0
  rm -f condorjob.jdl condorjob.sh
  case $arc_top in "$(cd "${_CONDOR_SCRATCH_DIR:-/proc}" && pwd -P)"/*) rm -f log ;; *) [ "$1" != log ] || rm -f log ;; esac
}
