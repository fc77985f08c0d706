# shellcheck shell=sh disable=SC2154
# Replaces the queue of job-runner.sh with Slurm. Compute nodes see the site's folder, but never take its lock.
# `submit` is sbatch with the site's options, and is defined ahead of this text.
#
#   running/ID          the job is in Slurm's hands, under the name arcbroker-ID
#   jobs/ID/program     its first line is a comment that holds the job's own options for sbatch
#   jobs/ID/slurm-id    Slurm's number for the job, from the compute node
#   jobs/ID/exit        TIME EXIT_CODE, from the compute node
#   jobs/ID/slurm.out   what Slurm has to say about the job

# A network file system may hide a new file from this node for a minute.
FILE_LAG_SECONDS=90

dispatch() {
  active=
  if [ "$(count running/*)" -gt 0 ]; then
    # The status is ssh's own for a failed connection: the client should try again.
    active=$(squeue --all --noheader --user "$(id -u)" --format ' %j %T %r') || exit 255
    for entry in running/*; do
      case $active in
        *" arcbroker-${entry#running/} "*) ;;
        *) reap "${entry#running/}" ;;
      esac
    done
  fi
  for entry in queue/*; do
    [ -e "$entry" ] || break
    read -r id cores <"$entry"
    if [ -d "jobs/$id/work" ] && [ ! -e "running/$id" ] && [ ! -s "jobs/$id/ended" ]; then launch "$id" "$cores"; fi
    rm -f "$entry"
  done
}

explain_waits() {
  printf '%s\n' "$active" | sed -En '/ PENDING (None|Priority|Resources)$/d; s/^ arcbroker-([^ ]*) PENDING /because \1 /p'
}

# launch ID CORES. Even an sbatch that fails may have left a job, so only the next look at the queue settles that.
launch() {
  rm -f "jobs/$1/exit" "jobs/$1/rejected" "jobs/$1/missed" "jobs/$1/slurm-id"
  put "running/$1" "$2" || exit
  read -r _ options <"jobs/$1/program"
  # shellcheck disable=SC2016,SC2086
  said=$(printf '%s\n' '#!/bin/sh' '. "./$1" && run_batch "$2"' |
    submit --job-name "arcbroker-$1" --no-requeue --chdir "$PWD" --output "jobs/$1/slurm.out" $options \
      /dev/stdin "$RUNNER" "$1" 2>&1 9>&-) || printf %s "$said" | tr '\n' ' ' >"jobs/$1/rejected"
  printf '%s\n' "$said" >>"jobs/$1/log"
}

# On the compute node. A job runs only once its start is on record, and never after it has been called ended.
run_batch() {
  [ ! -s "jobs/$1/ended" ] && [ ! -s "jobs/$1/started" ] && read_request "$1" || exit
  persist "jobs/$1/slurm-id" "$SLURM_JOB_ID"
  persist "jobs/$1/started" "$(date +%s.%3N)"
  [ ! -s "jobs/$1/ended" ] || exit
  note "$1" "started on $(uname -n)"
  HOME="$PWD/jobs/$1/work" timeout -k "$GRACE_SECONDS" "$wall_seconds" sh "jobs/$1/program" >>"jobs/$1/log" 2>&1
  exit_code=$?
  times >"jobs/$1/times"
  persist "jobs/$1/exit" "$(date +%s.%3N) $exit_code"
}

# As `put`, but waits for room on the disk.
persist() {
  until put "$@" 2>/dev/null; do
    [ -d "${1%/*}" ] || exit
    sleep 2
  done
}

# Settles a job that Slurm's queue does not show.
reap() {
  ended=$(date +%s) exit_code='' started='' said=$(cat "jobs/$1/slurm.out" 2>/dev/null)
  [ ! -s "jobs/$1/exit" ] || read -r ended exit_code <"jobs/$1/exit"
  [ ! -s "jobs/$1/started" ] || read -r started <"jobs/$1/started"
  [ -z "$started" ] || [ -n "$exit_code" ] || slurm_says_it_is_over "$1" || return 0
  if ran_out_of_memory "$1"; then outcome=out-of-memory
  elif [ "$exit_code" = 0 ]; then outcome=exited
  elif [ -e "jobs/$1/killed" ]; then outcome=killed
  elif [ "${said#*DUE TO TIME LIMIT}" != "$said" ] || ran_out_of_time "$1"; then outcome=timed-out
  elif [ "${said#*CANCELLED}" != "$said" ]; then outcome=crashed
  elif [ -n "$exit_code" ]; then outcome=exited
  elif [ -e "jobs/$1/rejected" ] && [ -z "$started" ]; then outcome=rejected
  elif is_long_missed "$1"; then outcome=crashed
  else return 0
  fi
  [ $outcome = exited ] || exit_code=-
  [ $outcome != rejected ] || cp "jobs/$1/rejected" "jobs/$1/reason"
  finish "$1" $outcome "$exit_code" "$ended" || return 0
  [ -z "$said" ] || note "$1" "$said"
  rm -f "jobs/$1/slurm.out"
}

# A listing may leave out a job that runs, so Slurm is asked for this one by its number.
slurms_state() {
  # Jobs of release 1.0 have their number only in the log.
  number=$(cat "jobs/$1/slurm-id" 2>/dev/null || sed -n 's/^Submitted batch job \([0-9]*\)$/\1/p' "jobs/$1/log" | tail -n 1)
  [ -n "$number" ] || return
  squeue --all --noheader --states all --jobs "$number" --format '=%T' 2>&1
}

# The kernel may have killed only one of a script's commands. Slurm forgets the job in minutes, but also says so in writing.
ran_out_of_memory() {
  case $said in *oom[-_]kill* | *'xceeded memory limit'* | *'xceeded job memory limit'*) return 0 ;; esac
  [ -n "$started" ] && case $(slurms_state "$1") in *=OUT_OF_MEMORY) ;; *) return 1 ;; esac
}

slurm_says_it_is_over() {
  case $(slurms_state "$1") in
    *'Invalid job id'* | *=BOOT_FAIL | *=CANCELLED | *=COMPLETED | *=DEADLINE | *=FAILED | *=NODE_FAIL) ;;
    *=OUT_OF_MEMORY | *=PREEMPTED | *=TIMEOUT) ;;
    *) return 1 ;;
  esac
}

ran_out_of_time() {
  { [ "$exit_code" = 124 ] || [ "$exit_code" = 137 ]; } && read_request "$1" && [ "$wall_seconds" != 0 ] &&
    [ $((${ended%.*} - ${started%.*})) -ge "$wall_seconds" ]
}

is_long_missed() {
  [ -d "jobs/$1" ] || return 0
  [ -s "jobs/$1/missed" ] || put "jobs/$1/missed" "$(date +%s)" || return
  read -r missed <"jobs/$1/missed"
  [ $(($(date +%s) - missed)) -ge $FILE_LAG_SECONDS ]
}

interrupt() {
  scancel --user "$(id -u)" --name "arcbroker-$1" || exit 255
  : >"jobs/$1/killed"
}
