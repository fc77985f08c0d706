# shellcheck shell=sh
# shellcheck disable=SC2013,SC2034,SC2154
# Follows launcher.sh. Runs the function `program` under a time limit, and passes signals on to what that starts.

arc_grace=10 arc_home=$arc_top arc_jobs_path=$PATH arc_stopped='' arc_child=''
PATH=$PATH:/usr/bin:/bin
# A shell ignores these two in what it runs in the background, and not every shell can undo that by itself.
arc_defaults="$(command -v env) --default-signal=INT,QUIT"
$arc_defaults true 2>/dev/null || arc_defaults=''
arc_meter=$arc_defaults

# Sets $arc_now, in hundredths of a second, and $arc_time, in seconds with their fraction. It starts no process.
clock() {
  read -r arc_uptime _ </proc/uptime
  arc_now=$((arc_boot + ${arc_uptime%.*} * 100 + 1${arc_uptime#*.} - 100))
  arc_time=${arc_now%??}.${arc_now#"${arc_now%??}"}
}
arc_boot=0
clock
arc_boot=$(($(date +%s%2N) - arc_now))

# begin PROGRAM ARGUMENT...
begin() {
  # shellcheck disable=SC2016,SC2086
  PATH=$arc_jobs_path $arc_meter /bin/sh -c 'echo $$ >"$0"; export "$1"; shift; exec "$@"' \
    "$arc_own/started" "$arc_mark" "$@"
}

# hand_on NAME VALUE. Sets a variable in the container that is started next.
hand_on() {
  arc_rest=$2 arc_quoted=''
  while [ "${arc_rest#*\'}" != "$arc_rest" ]; do
    arc_quoted="$arc_quoted${arc_rest%%\'*}'\\''" arc_rest=${arc_rest#*\'}
  done
  printf "export %s='%s'\n" "$1" "$arc_quoted$arc_rest" >>"$arc_own/started.sh" || fault 'cannot write in the job'\''s folder'
}

# Sets $arc_living to the processes of the program: those that descend from it, or have its mark in their environment.
# They share our process group, so that a kill of the whole job reaches them.
find_processes() {
  for arc_file in $(grep -lszxF "$arc_mark" /proc/[0-9]*/environ); do
    arc_file=${arc_file#/proc/}
    arc_known="$arc_known${arc_file%/*} "
  done
  arc_seen=''
  while [ "$arc_seen" != "$arc_known" ]; do
    arc_seen=$arc_known arc_living=''
    for arc_file in /proc/[0-9]*/stat; do
      read -r arc_line <"$arc_file" || continue
      arc_pid=${arc_line%% *} arc_line=${arc_line##*") "}
      case $arc_line in Z*) continue ;; esac
      arc_line=${arc_line#? }
      case $arc_known in
        *" $arc_pid "*) arc_living="$arc_living $arc_pid" ;;
        *" ${arc_line%% *} "*) arc_known="$arc_known$arc_pid " ;;
      esac
    done
  done
} 2>/dev/null

# shellcheck disable=SC2086
signal_all() {
  find_processes
  [ -n "$arc_living" ] && kill -s "$1" $arc_living
} 2>/dev/null

# terminate SIGNAL. What has yet to start its program, such as a runtime that fetches an image, has nothing to save.
terminate() {
  [ -n "$arc_child" ] || return 0
  if read -r arc_pid <"$arc_own/started"; then
    arc_known="$arc_known$arc_pid "
    signal_all "$1"
  else
    arc_known="$arc_known$arc_child "
    signal_all KILL
    [ -z "$arc_timer" ] || kill -s KILL "$arc_timer"
  fi
} 2>/dev/null

pass_on() {
  [ -n "$arc_child" ] && read -r arc_pid <"$arc_own/started" && kill -s "$1" "$arc_pid"
} 2>/dev/null

# Waits for the program's processes to end, and kills those that outlast the grace. Those are $arc_overdue.
settle() {
  clock
  arc_patience=$((arc_now + arc_grace * 100))
  while find_processes && [ -n "$arc_living" ] && clock && [ "$arc_now" -lt "$arc_patience" ]; do sleep 0.2; done
  arc_overdue=$arc_living
  for _ in 1 2 3; do signal_all KILL || break; done
}

time_is_up() {
  terminate TERM
  settle
}

# As `wait`, which a trap would cut short.
await() {
  while arc_woken=''; wait "$1" 2>/dev/null; arc_status=$?; [ -n "$arc_woken" ] && [ $arc_status -gt 128 ]; do :; done
}

heed_signals() {
  trap 'arc_woken=1 arc_stopped=1; terminate TERM' HUP INT TERM XCPU
  trap 'arc_woken=1; pass_on USR1' USR1
}
heed_signals

# Sets $arc_oom_kills to how many processes the kernel has killed for lack of memory in our control group.
count_oom_kills() {
  arc_oom_kills=0
  while IFS=: read -r _ arc_kind arc_group; do
    case $arc_kind in
      '') arc_file=/sys/fs/cgroup$arc_group/memory.events ;;
      memory) arc_file=/sys/fs/cgroup/memory$arc_group/memory.oom_control ;;
      *) continue ;;
    esac
    while read -r arc_kind arc_count; do [ "$arc_kind" != oom_kill ] || arc_oom_kills=$arc_count; done <"$arc_file"
  done </proc/self/cgroup
} 2>/dev/null

# run NUMBER SECONDS ARGUMENT... SECONDS is 0 for no limit. Sets $arc_status, and $arc_ending to end, late or oom.
run() {
  arc_mark=ARCBROKER_RUN=$$-$arc_boot-$1 arc_known=' ' arc_timer='' arc_ending=end
  count_oom_kills
  arc_earlier_kills=$arc_oom_kills
  if [ "$2" != 0 ]; then
    { trap '' HUP INT TERM USR1 XCPU && exec sleep "$2"; } >/dev/null 2>&1 &
    arc_timer=$!
  fi
  {
    (
      trap : HUP INT QUIT TERM USR1 XCPU
      trap 'times 2>/dev/null >"$arc_own/times"; [ -z "$arc_timer" ] || kill -s KILL $arc_timer 2>/dev/null' EXIT
      shift 2
      program "$@" <&4 4<&-
    ) &
  } 4<&0
  arc_child=$!
  [ -z "$arc_stopped" ] || terminate TERM
  if [ -n "$arc_timer" ] && await $arc_timer && [ "$arc_status" = 0 ]; then
    arc_ending=late arc_timer=''
    time_is_up
  fi
  await $arc_child
  arc_child=''
  [ -z "$arc_stopped" ] || settle
  if [ $arc_ending = late ]; then
    arc_status=124
  elif [ $arc_status = 137 ] && count_oom_kills && [ "$arc_oom_kills" -gt "$arc_earlier_kills" ]; then
    arc_ending=oom
  fi
}
