# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154
# Follows results.sh in the script of a pack. pack.ts sets arc_seconds, arc_lanes and arc_tasks, and adds the function
# `tasks`, which has one `task` for each. Every lane goes through them all, and runs those that no other has taken.

# The archive and the manifest are the job's streams, as a site with scratch folders shows those alone while the job
# runs, and keeps nothing else of a job that it kills.
exec >>pack.out 2>&1
clock
arc_deadline=$((arc_now + arc_seconds * 100)) arc_longest=0 arc_failed=0 arc_ran=0 arc_turn=0
arc_marks=$arc_home/$arc_own/marks-$arc_boot-$$ arc_spent='' arc_swept=0
! /usr/bin/time -f '' true 2>/dev/null || arc_meter="/usr/bin/time -f %M -o $arc_own/peak $arc_defaults"
record arcbroker-results 1 pack

# take NAME. Succeeds in one lane alone. It starts no process.
take() {
  set -C
  arc_taken=0
  { echo "$arc_lane" >"$arc_marks/$1"; } 2>/dev/null || arc_taken=1
  set +C
  return $arc_taken
}

# One lane at a time adds to the archive. Each turn has a mark, to which its lane adds the size that it has left.
in_turn() {
  arc_waits=0
  until take "turn-$arc_turn"; do
    if turn_is_over; then arc_turn=$((arc_turn + 1)) && continue; fi
    [ -z "$arc_stopped" ] || exit 143
    if [ -n "$arc_holder" ]; then arc_waits=0; else arc_waits=$((arc_waits + 1)); fi
    [ "$arc_waits" -lt 200 ] || give_up 'cannot write in the job'\''s folder; is the disk full?'
    [ -e "/proc/$arc_holder" ] || turn_is_over || give_up 'a part of the pack was killed'
    sleep 0.02
  done
  "$@"
  set -- $?
  echo "$arc_size" >>"$arc_marks/turn-$arc_turn" || arc_lost=1
  arc_turn=$((arc_turn + 1))
  return "$1"
}

turn_is_over() {
  arc_holder=''
  { read -r arc_holder && read -r arc_size; } <"$arc_marks/turn-$arc_turn"
} 2>/dev/null

# Removes a task's folder. Those of the quickest tasks go many at a time, as they can have written little.
# shellcheck disable=SC2086
sweep() {
  arc_spent="$arc_spent $arc_own/work/$1"
  [ $((arc_now - arc_swept)) -ge 25 ] || return 0
  rm -rf $arc_spent
  arc_spent='' arc_swept=$arc_now
}

# task NUMBER SECONDS. SECONDS is 0 for no limit. `program` runs in a folder of the task's own, and `outputs` after it.
task() {
  [ -z "$arc_stopped" ] && kill -0 $$ || exit 143
  [ ! -e "$arc_marks/$1" ] || return 0
  clock
  arc_number=$1 arc_limit=$2 arc_start=$arc_now arc_left=$(((arc_deadline - arc_now + 99) / 100))
  if [ "$arc_seconds" != 0 ]; then
    # A task that could not end in time is left for another pack.
    [ $((arc_now + 2 * arc_longest)) -lt "$arc_deadline" ] || return 0
    [ "$2" != 0 ] && [ "$2" -le $arc_left ] || arc_limit=$arc_left
  fi
  take "$1" || [ ! -e "$arc_marks/$1" ] || return 0
  arc_top=$arc_home/$arc_own/work/$1
  { [ "$arc_taken" = 0 ] && cd "$arc_top"; } || give_up 'cannot make a folder for a task; is the disk full?'
  export HOME="$arc_top"
  record "start $1 $arc_time"
  [ "$arc_lost" = 0 ] || give_up 'cannot write in the job'\''s folder; is the disk full?'
  arc_cancels=0
  run "$1" "$arc_limit"
  [ -z "$arc_stopped" ] || exit 143
  if [ $arc_cancels != 0 ]; then settle; arc_status=130; fi
  if [ "$arc_ending" = late ] && [ "$arc_limit" != "$2" ]; then record cut && exit 124; fi
  hand_back
  true >"$arc_marks/$1"
  clock
  cd "$arc_home" && sweep "$1"
  [ $((arc_now - arc_start)) -le "$arc_longest" ] || arc_longest=$((arc_now - arc_start))
  arc_ran=$((arc_ran + 1)) arc_failed=$((arc_failed + (arc_exit != 0 && arc_cancels == 0)))
}

# Once a second, the client's files name the tasks that it has cancelled. One that is running is for its lane to
# stop, which its mark names until it has ended.
watch_cancels() {
  arc_lane=''
  while sleep 1 && kill -0 $$; do
    for arc_file in "$arc_home/$arc_own"-cancel-*; do
      arc_number=${arc_file##*-}
      if [ -e "$arc_file" ] && take "$arc_number"; then
        clock
        record "start $arc_number $arc_time" && record "end $arc_number 130 $arc_time"
      elif read -r arc_holder <"$arc_marks/$arc_number" && [ -n "$arc_holder" ]; then
        kill -s USR2 "$arc_holder"
      fi
    done
  done
} 2>/dev/null

cancel_task() {
  [ -n "$arc_child" ] && [ -e "$arc_home/$arc_own-cancel-$arc_number" ] || return 0
  arc_cancels=$((arc_cancels + 1))
  if [ $arc_cancels = 1 ]; then terminate TERM; elif [ $arc_cancels -gt 5 ]; then signal_all KILL; fi
}

# Exits with 0 if a task has succeeded, 1 if all have failed, and 2 if it has run none. A fault stops the other lanes.
lane() {
  heed_signals
  trap 'arc_woken=1; cancel_task' USR2
  trap '[ $? != 213 ] || kill $$' EXIT
  read -r arc_lane _ </proc/self/stat
  tasks
  exit $((arc_ran == 0 ? 2 : arc_failed == arc_ran))
}

# A batch system may start the pack again, and no task must find what it wrote then.
# shellcheck disable=SC2086
make_folders() {
  arc_folders='' arc_count=$arc_tasks
  while [ $((arc_count -= 1)) -ge 0 ]; do arc_folders="$arc_own/work/$arc_count/$arc_own $arc_folders"; done
  rm -rf "$arc_own/work"
  mkdir -p "$arc_marks" $arc_folders
}

# A pack fails if all its tasks did, which is how the client learns of a site that fails everything.
# shellcheck disable=SC2086
run_lanes() {
  arc_number=0 arc_pids='' arc_endings=' '
  make_folders || give_up 'cannot write in the job'\''s folder; is the disk full?'
  arc_count=0
  trap 'arc_woken=1 arc_stopped=1; kill $arc_pids 2>/dev/null' HUP INT TERM XCPU
  trap 'arc_woken=1; kill -s USR1 $arc_pids 2>/dev/null' USR1
  while [ $((arc_count += 1)) -le "$arc_lanes" ]; do
    lane &
    arc_pids="$arc_pids $!"
  done
  [ -z "$arc_stopped" ] || kill $arc_pids
  watch_cancels &
  arc_watcher=$!
  for arc_each in $arc_pids; do
    await "$arc_each"
    case $arc_status in 0 | 1 | 2 | 124) ;; *) arc_stopped=1 ;; esac
    arc_endings="$arc_endings$arc_status "
  done
  kill "$arc_watcher" 2>/dev/null
  case $arc_endings in *' 213 '*) exit 213 ;; esac
  [ -z "$arc_stopped" ] || exit 143
  rm -rf "$arc_own/work"
  record over
  case $arc_endings in *' 124 '*) exit 124 ;; *' 0 '*) exit 0 ;; *' 1 '*) exit 1 ;; esac
}
