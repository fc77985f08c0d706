# shellcheck shell=sh
# shellcheck disable=SC2154
# Follows launcher.sh in the script of a pack. pack.ts sets arc_seconds, and adds one `task` for each of its tasks.

arc_began=$(date +%s) arc_longest=0 arc_failed=0 arc_ran=0
mkdir -p log "done" work || exit

note() {
  echo "$* $(date +%s)" >>log/tasks || exit
}

# Run by a task's own shell when its time is up. Its processes share the pack's group, so that a kill of the pack reaches them.
# shellcheck disable=SC2016
arc_supervisor='stop() {
  kill -STOP "$1"
  for stat in /proc/[0-9]*/stat; do
    read -r line <"$stat" && case ${line##*") "} in ?" $1 "*) stop "${line%% *}" ;; esac
  done
  kill -KILL "$1"
} 2>/dev/null
trap "stop \$!; exit 143" TERM
/bin/sh "$0" &
wait $!'

# task NUMBER SECONDS SCRIPT. SECONDS is 0 for no limit. The script runs in the task's folder, and keep_outputs after it.
task() {
  arc_start=$(date +%s)
  # A batch system may start the pack again. And a task that could not end in time is left for another pack.
  [ ! -d "done/$1" ] || return 0
  [ "$arc_seconds" = 0 ] || [ $((arc_start - arc_began + 2 * arc_longest)) -lt "$arc_seconds" ] || return 0
  rm -rf "work/$1" && mkdir "work/$1" && printf '%s\n' "$3" >work/script || exit
  note start "$1"
  (cd "work/$1" && HOME=$PWD exec timeout --foreground "$2" /bin/sh -c "$arc_supervisor" ../script)
  arc_status=$?
  arc_took=$(($(date +%s) - arc_start))
  [ ! -s "work/$1/$arc_own/fault" ] || { mkdir -p "$arc_own" && fault "$(cat "work/$1/$arc_own/fault")"; }
  # shellcheck disable=SC2034
  (cd "work/$1" && arc_top=$(pwd -P) arc_lost=0 && mkdir -p "$arc_own/outputs" && keep_outputs && exit "$arc_lost") &&
    mv "work/$1/$arc_own/outputs" "done/$1" || exit
  if [ "$arc_status" = 124 ] && [ "$2" != 0 ] && [ "$arc_took" -ge "$2" ]; then note late "$1" 124; else note end "$1" "$arc_status"; fi
  rm -rf "work/$1"
  [ "$arc_took" -le "$arc_longest" ] || arc_longest=$arc_took
  arc_ran=$((arc_ran + 1)) arc_failed=$((arc_failed + (arc_status != 0)))
}

# A pack fails if all its tasks did, which is how the client learns of a site that fails everything.
finish() {
  note over
  [ "$arc_failed" = 0 ] || [ "$arc_failed" != "$arc_ran" ]
}
