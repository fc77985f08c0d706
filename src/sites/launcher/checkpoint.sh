# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154
# Follows results.sh in the script of one segment of a job. checkpoint.ts sets arc_notice, which is the signal, and
# writes the function `checkpoint`, which gives `visit` all that the job's patterns match.

# As the limit does, the grace depends on the queue.
arc_grace=$ARCBROKER_GRACE arc_overdue='' arc_ticks=''
unset ARCBROKER_GRACE

visit() {
  walk "$arc_visitor" "$@"
}

# restore [ARCHIVE SHA256]. Notes the inputs that the patterns match, and then puts the last checkpoint in place.
restore() {
  # What the first start left here is neither an input nor a whole checkpoint.
  [ ! -e "$arc_own/given" ] || fault 'the batch system started the segment a second time'
  arc_visitor='cksum'
  checkpoint >"$arc_own/given" 2>/dev/null
  [ $# != 0 ] || return 0
  [ "$(sha256sum <"$1")" = "$2  -" ] || fault 'the checkpoint was damaged on its way to the node'
  unpack "$1" . replacing || fault 'cannot unpack the checkpoint; is the disk full?'
  rm -f "$1"
}

time_is_up() {
  measure
  count_oom_kills
  arc_earlier_kills=$arc_oom_kills
  terminate "$arc_notice"
  settle
  count_oom_kills
}

# The signal often ends a script before the program that it started, and then nobody is told what that has used.
measure() {
  arc_ticks=0 arc_most=0
  find_processes
  for arc_pid in $arc_living; do
    read -r arc_line <"/proc/$arc_pid/stat" || continue
    # shellcheck disable=SC2086
    set -- ${arc_line##*") "}
    arc_ticks=$((arc_ticks + ${12} + ${13} + ${14} + ${15}))
    while read -r arc_kind arc_count _; do
      [ "$arc_kind" != VmHWM: ] || [ "$arc_count" -le "$arc_most" ] || arc_most=$arc_count
    done <"/proc/$arc_pid/status"
  done
} 2>/dev/null

# Makes the status 85 if the job is to be continued, which it is only from a state that is known to be whole.
end_segment() {
  if [ -n "$arc_stopped" ]; then
    # A program that has saved its state may well exit with 0, and has not finished for that.
    record 'fault the job was told to stop before its time was up'
    arc_ending=end arc_status=213
  elif [ "$arc_ending" = late ] || [ "$arc_status" = 85 ]; then
    [ "$arc_ending" = late ] || { signal_all "$arc_notice"; settle; }
    if [ "$arc_oom_kills" -gt "$arc_earlier_kills" ]; then
      arc_ending=oom arc_status=137
    elif [ -z "$arc_overdue" ] && [ -s "$arc_own/started" ]; then
      arc_ending=end arc_status=85
    else
      arc_ending=late arc_status=124
    fi
  fi
  [ -n "$arc_ticks" ] || return 0
  printf '\n0m%de-2s 0m0s\n' "$arc_ticks" >"$arc_own/times"
  [ "$arc_most" = 0 ] || echo "$arc_most" >"$arc_own/peak"
}

# Among the outputs: stores the checkpoint's files, and says that they are that.
save_state() {
  arc_given=$arc_newline$(cat "$arc_own/given" 2>/dev/null)$arc_newline arc_visitor=save_state_file
  checkpoint
}

save_state_file() {
  case $1 in "$arc_own_stdout" | "$arc_own_stderr") return ;; esac
  case $arc_given in
    *" $1$arc_newline"*) case $arc_given in *"$arc_newline$(cksum "$1")$arc_newline"*) return ;; esac ;;
  esac
  if [ -x "$1" ]; then record "state program ${1#./}"; else record "state file ${1#./}"; fi
  store_file "$1"
}
