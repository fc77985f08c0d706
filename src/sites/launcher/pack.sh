# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154
# Follows results.sh in the script of a pack. pack.ts sets arc_seconds, and adds one `task` for each of its tasks.

# The archive and the manifest are the job's streams, as a site with scratch folders shows those alone while the job
# runs, and keeps nothing else of a job that it kills.
exec >>pack.out 2>&1
clock
arc_deadline=$((arc_now + arc_seconds * 100)) arc_longest=0 arc_failed=0 arc_ran=0
! /usr/bin/time -f '' true 2>/dev/null || arc_meter="/usr/bin/time -f %M -o $arc_own/peak $arc_defaults"
record arcbroker-results 1 pack

# task NUMBER SECONDS. SECONDS is 0 for no limit. `program` runs in a folder of the task's own, and `outputs` after it.
task() {
  [ -z "$arc_stopped" ] || exit 143
  clock
  arc_number=$1 arc_limit=$2 arc_start=$arc_now arc_left=$(((arc_deadline - arc_now + 99) / 100))
  if [ "$arc_seconds" != 0 ]; then
    # A task that could not end in time is left for another pack.
    [ $((arc_now + 2 * arc_longest)) -lt "$arc_deadline" ] || return 0
    [ "$2" != 0 ] && [ "$2" -le $arc_left ] || arc_limit=$arc_left
  fi
  arc_top=$arc_home/$arc_own/work/$1
  { mkdir -p "$arc_top/$arc_own" && cd "$arc_top"; } || give_up 'cannot make a folder for a task; is the disk full?'
  export HOME="$arc_top"
  record "start $1 $arc_time"
  [ "$arc_lost" = 0 ] || give_up 'cannot write in the job'\''s folder; is the disk full?'
  run "$1" "$arc_limit"
  [ -z "$arc_stopped" ] || exit 143
  if [ "$arc_ending" = late ] && [ "$arc_limit" != "$2" ]; then record cut && record over && exit 124; fi
  hand_back
  cd "$arc_home" && rm -rf "$arc_top"
  clock
  [ $((arc_now - arc_start)) -le "$arc_longest" ] || arc_longest=$((arc_now - arc_start))
  arc_ran=$((arc_ran + 1)) arc_failed=$((arc_failed + (arc_exit != 0)))
}

# A pack fails if all its tasks did, which is how the client learns of a site that fails everything.
finish() {
  record over
  [ "$arc_failed" = 0 ] || [ "$arc_failed" != "$arc_ran" ]
}
