# shellcheck shell=sh disable=SC2015,SC2094
# A batch queue without a daemon, as functions for a POSIX shell whose working directory is the site's folder.
# Whoever changes anything takes the lock and starts what fits; so does each job's supervisor when its job ends.
#
#   slots             how many cores may be in use
#   tickets           the last ticket issued
#   queue/TICKET      a released job that waits: ID CORES
#   running/ID        CORES; locked by the job's supervisor for as long as that lives
#   shared/DIGEST     an input that several jobs copy
#   jobs/ID/request   TICKET CORES WALL_SECONDS, then the client's notes on a line of their own
#   jobs/ID/program   the script that runs in jobs/ID/work
#   jobs/ID/started   TIME
#   jobs/ID/ended     TIME OUTCOME EXIT_CODE
#   jobs/ID/peak      the most memory that one of its processes had, in kB
#   jobs/ID/reason    why it ended so, where the outcome does not tell
#
# The disk may be full at any write, so each record appears whole or not at all, and before what rests on it.

FORMAT=1
GRACE_SECONDS=5
# Tickets have equal lengths, so that names sort in the order of arrival.
FIRST_TICKET=1000000000000

fail() {
  echo "$1" >&2
  exit 1
}

# put FILE LINE...
put() {
  put_file=$1 put_draft=./$1
  put_draft=${put_draft%/*}/.${1##*/}
  shift
  printf '%s\n' "$@" >"$put_draft" && mv -f "$put_draft" "$put_file" && return
  rm -f "$put_draft"
  echo "cannot write $PWD/$put_file; is the disk full?" >&2
  return 1
}

lock() {
  for tool in flock setsid timeout; do
    command -v $tool >/dev/null || fail "$tool is not installed; running jobs takes Linux with util-linux and coreutils"
  done
  exec 9>>lock
  flock 9 || fail "cannot lock $PWD"
  if [ ! -s format ]; then
    mkdir -p jobs queue running && put format $FORMAT || exit
  fi
  read -r format <format
  [ "$format" = $FORMAT ] || fail "$PWD was written by a newer arcbroker"
}

# note ID TEXT
note() {
  echo "$(date -u +%Y-%m-%dT%H:%M:%SZ) $2" >>"jobs/$1/log"
}

# resize [SLOTS]. Without a number, the last one stays.
resize() {
  slots=
  [ ! -s slots ] || read -r slots <slots
  [ "$slots" = "${1:-${slots:-1}}" ] || put slots "${1:-1}" || exit
}

# create ID CORES WALL_SECONDS NOTES PROGRAM
create() {
  if [ ! -s "jobs/$1/request" ]; then
    ticket=$FIRST_TICKET
    [ ! -s tickets ] || read -r ticket <tickets
    ticket=$((ticket + 1))
    put tickets $ticket &&
      mkdir -p "jobs/$1/work" &&
      printf '%s\n' "$5" >"jobs/$1/program" &&
      printf '%s\n' "$PATH" >"jobs/$1/path" &&
      : >>"jobs/$1/log" &&
      put "jobs/$1/request" "$ticket $2 $3" "$4" || exit
  fi
}

# Sets $ticket, $cores, $wall_seconds and $notes, or fails for an unknown job.
read_request() {
  [ -s "jobs/$1/request" ] && { read -r ticket cores wall_seconds && read -r notes; } <"jobs/$1/request"
}

release() {
  read_request "$1" || { echo "$1 unknown"; return; }
  [ -s "jobs/$1/started" ] || [ -s "jobs/$1/ended" ] || put "queue/$ticket" "$1 $cores" || exit
}

# finish ID OUTCOME EXIT_CODE [TIME]. If it fails, nothing has changed.
finish() {
  if [ -d "jobs/$1" ] && [ ! -s "jobs/$1/ended" ]; then
    put "jobs/$1/ended" "${4:-$(date +%s.%3N)} $2 $3" || return
    note "$1" "ended: $2, exit code $3"
  fi
  rm -f "running/$1"
}

# Starts waiting jobs, strictly in order, while they fit. Sets $used to the number of cores then in use.
dispatch() {
  used=0 stalled=
  for entry in running/*; do
    [ -e "$entry" ] || break
    if is_alive "${entry#running/}"; then
      read -r cores <"$entry"
      used=$((used + cores))
    elif [ -s "jobs/${entry#running/}/started" ]; then
      end_processes "${entry#running/}"
      finish "${entry#running/}" crashed -
    else
      # Its launch failed, and it is still in the queue.
      rm -f "$entry"
    fi
  done
  [ -s slots ] && read -r slots <slots && [ $used -lt "$slots" ] || return 0
  for entry in queue/*; do
    [ -e "$entry" ] || break
    read -r id cores <"$entry"
    if [ -d "jobs/$id/work" ] && [ ! -s "jobs/$id/started" ] && [ ! -s "jobs/$id/ended" ]; then
      # A job that is wider than a site which has shrunk since runs alone, or it would block the queue for ever.
      [ $used -eq 0 ] || [ $((used + cores)) -le "$slots" ] || break
      launch "$id" "$cores" || { rm -f "running/$id"; stalled=$id; break; }
      used=$((used + cores))
    fi
    rm -f "$entry"
  done
}

is_alive() {
  ! flock -n "running/$1" true
}

# launch ID CORES
launch() {
  {
    # The supervisor inherits this lock, so there is no moment at which it could be taken for dead.
    flock 8 && echo "$2" >&8 && put "jobs/$1/started" "$(date +%s.%3N)" || return
    # shellcheck disable=SC2016
    env -u ARCBROKER_JOB_FOLDER setsid sh -c '. "./$0"; RUNNER=$0; supervise "$1"' "$RUNNER" "$1" \
      </dev/null >/dev/null 2>>"jobs/$1/log" 9>&- &
  } 8>"running/$1"
}

supervise() {
  read_request "$1" || exit
  read -r path <"jobs/$1/path"
  note "$1" started
  began=$(date +%s)
  # GNU time tells the peak memory. It must outlast TERM, or the program's grace would end with it.
  meter="env --ignore-signal=TERM /usr/bin/time -q -f %M -o jobs/$1/peak env --default-signal=TERM"
  $meter true 2>/dev/null || meter=
  # Whichever command happened to start the job, none of its environment reaches it.
  # shellcheck disable=SC2086
  env -i PATH="$path" HOME="$PWD/jobs/$1/work" ARCBROKER_JOB_FOLDER="$PWD/jobs/$1" \
    setsid timeout -k $GRACE_SECONDS "$wall_seconds" $meter sh "jobs/$1/program" 8>&- &
  leader=$!
  echo $leader >"jobs/$1/leader"
  [ ! -e "jobs/$1/killed" ] || kill $leader
  wait $leader
  exit_code=$?
  times >"jobs/$1/times"
  kill -KILL -$leader 2>/dev/null
  end_processes "$1"

  lock
  outcome=exited
  if [ -e "jobs/$1/killed" ]; then
    outcome=killed exit_code=-
  elif [ $exit_code = 124 ] || [ $exit_code = 137 ]; then
    [ "$wall_seconds" = 0 ] || [ $(($(date +%s) - began)) -lt "$wall_seconds" ] || outcome=timed-out exit_code=-
  fi
  rm -f "jobs/$1/leader"
  ended=$(date +%s.%3N)
  # Only this process knows the outcome, so it stays until there is room for that.
  until finish "$1" $outcome $exit_code "$ended" 2>/dev/null; do
    flock -u 9
    sleep 1
    flock 9
  done
  dispatch
}

# Finds a job's processes by their environment: that reaches those which left its group, and never a reused number.
end_processes() {
  for _ in 1 2 3 4 5; do
    found=$(grep -lszxF "ARCBROKER_JOB_FOLDER=$PWD/jobs/$1" /proc/[0-9]*/environ)
    [ -n "$found" ] || return 0
    for file in $found; do
      file=${file#/proc/}
      kill -KILL "-${file%/environ}" "${file%/environ}" 2>/dev/null
    done
  done
}

stop() {
  read_request "$1" || { echo "$1 unknown"; return; }
  if [ -e "running/$1" ]; then
    interrupt "$1"
  else
    finish "$1" killed - || exit
    rm -f "queue/$ticket"
  fi
}

# timeout passes the signal on to the whole group, and follows it with SIGKILL after the grace period.
interrupt() {
  [ ! -e "jobs/$1/killed" ] || return 0
  : >"jobs/$1/killed"
  read -r leader 2>/dev/null <"jobs/$1/leader" || { end_processes "$1"; return; }
  # If nothing is left to signal, the program has just ended by itself, and its outcome stands.
  kill "$leader" 2>/dev/null || rm "jobs/$1/killed"
}

clean() {
  read_request "$1" || { echo "$1 unknown"; return; }
  [ ! -e "running/$1" ] || { echo "$1 running"; return; }
  rm -f "queue/$ticket"
  # A job may have left folders that even their owner cannot empty.
  rm -rf "jobs/$1" 2>/dev/null || { chmod -R u+rwX "jobs/$1" && rm -rf "jobs/$1"; } || exit
}

# Removes the shared inputs that no job has copied for a day.
sweep() {
  [ ! -d shared ] || find shared -type f -mtime +0 -delete
}

restart() {
  read_request "$1" || { echo "$1 unknown"; return; }
  outcome='' exit_code=''
  [ ! -s "jobs/$1/ended" ] || read -r _ outcome exit_code <"jobs/$1/ended"
  [ -e "jobs/$1/started" ] && [ -n "$outcome" ] && [ "$exit_code" != 0 ] || { echo "$1 not-failed"; return; }
  put "queue/$ticket" "$1 $cores" || exit
  rm -f "jobs/$1/started" "jobs/$1/killed" "jobs/$1/leader" "jobs/$1/times" "jobs/$1/peak" "jobs/$1/reason" "jobs/$1/ended"
}

# Prints ID STATE EXIT_CODE STARTED ENDED USER_TIME SYSTEM_TIME NOTES, with a hyphen for what is not known.
report() {
  read_request "$1" || return 0
  state=held exit_code=- started=- ended=- user_time=- system_time=-
  [ ! -e "queue/$ticket" ] && [ ! -e "running/$1" ] || state=queued
  [ ! -s "jobs/$1/started" ] || { state=running && read -r started <"jobs/$1/started"; }
  [ ! -s "jobs/$1/ended" ] || read -r ended state exit_code <"jobs/$1/ended"
  [ ! -s "jobs/$1/times" ] || { read -r _ && read -r user_time system_time; } <"jobs/$1/times"
  printf '%s\n' "$1 $state $exit_code $started $ended $user_time $system_time $notes"
  [ ! -s "jobs/$1/reason" ] || { read -r reason <"jobs/$1/reason"; printf '%s\n' "because $1 $reason"; }
  [ ! -s "jobs/$1/peak" ] || [ "$ended" = - ] || { read -r peak <"jobs/$1/peak"; echo "peak $1 $peak"; }
}

# After `dispatch`, prints `because ID REASON` for each job that waits for more than its turn.
explain_waits() {
  [ -z "$stalled" ] || echo "because $stalled Nothing can be written to $PWD; is the disk full?"
}

list() {
  for request in jobs/*/request; do
    [ -s "$request" ] || continue
    request=${request#jobs/}
    echo "${request%/request}"
  done
}

# Prints USED_CORES RUNNING_JOBS WAITING_JOBS.
load() {
  dispatch
  echo "$used $(count running/*) $(count queue/*)"
}

count() {
  if [ -e "$1" ]; then echo $#; else echo 0; fi
}
