# Runs one Open MPI program across hosts: copies it to each, runs mpirun here, fetches what the ranks wrote, and
# cleans up. mpirun calls this script again, in place of ssh, to start its daemon on each node.

MARK=arcbroker-output-begins

quote() {
  printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

# use_host NUMBER. Sets $place to the launch's directory there, quoted for that host's shell.
use_host() {
  select_host "$1"
  part=$ARCBROKER_LAUNCH-$1
  place=$(quote "$folder/mpi-$part")
}

# Runs a command on the host in use. The encoding carries it past a login shell of any kind.
run() {
  reach "sh -c 'eval \"\$(echo $(printf %s "$1" | base64 -w0) | base64 -d)\"'"
}

# each_host FUNCTION. On all at once; fails if it fails on any.
each_host() {
  waiting= failed=0
  for host in $HOSTS; do
    { use_host "$host" && "$1" || { echo "arcbroker: $1 failed on $name" >&2 && false; }; } 9>&- &
    waiting="$waiting $!"
  done
  for process in $waiting; do wait "$process" || failed=1; done
  return $failed
}

# start_daemon arcbroker-HOST-NODE COMMAND...
start_daemon() {
  alias=$1 numbers=${1#arcbroker-}
  shift
  use_host "${numbers%-*}"
  run "cd $place || exit
    export ARCBROKER_PART=$part ARCBROKER_DIRECTORY=\"\$PWD\" ARCBROKER_PROGRAM=$(quote "$program")
    export ARCBROKER_NODE=${numbers#*-} ARCBROKER_CORES=$(sed -n "s/^$alias slots=//p" hostfile)
    export ARCBROKER_DAEMON=$(quote "$*")
    $start sh -c 'eval \"\$ARCBROKER_DAEMON\"' >&2" >/dev/null
}

stage() {
  eval "tar -chf - $staged" | run "(umask 077 && mkdir -p $place) && cd $place && tar -xof -" >/dev/null
}

fetch() {
  mkdir -p "$results" && run "cd $place && rm -f $staged && echo $MARK && tar -cf - ." </dev/null | {
    until [ "$line" = $MARK ]; do read -r line || exit; done
    tar -xof - -C "$results"
  }
}

# Finds the launch's processes by their environment. TERM comes first, so that srun gives back its cores.
removal() {
  printf %s "for signal in TERM KILL; do
    found=\$(grep -lszxF ARCBROKER_PART=$part /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n \"\$found\" ] || break
    kill -\$signal \$found 2>/dev/null
    sleep 1
  done
  rm -rf $place"
}

clean_up() {
  run "$(removal)" </dev/null >/dev/null
}

# Should this script be killed outright, or lose its network, each host sees its input end and cleans up by itself.
post_guards() {
  rm -f guards && mkfifo guards && exec 9<>guards || exit
  for host in $HOSTS; do
    { use_host "$host" && run "trap '' HUP PIPE; cat; $(removal)"; } <guards >/dev/null 2>&1 9>&- &
  done
}

finish() {
  trap '' HUP INT TERM
  each_host clean_up
  rm -f guards
  exit "$1"
}

launch() {
  cd "$(dirname "$0")" || exit
  ARCBROKER_LAUNCH=$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
  export ARCBROKER_LAUNCH
  trap 'finish 143' HUP INT TERM
  post_guards
  each_host stage || finish 1
  # Waiting, instead of running mpirun in the foreground, lets a signal be handled at once.
  run_mpirun -np "$PROCESSES" --hostfile hostfile --rankfile rankfile --wdir / --leave-session-attached \
    --mca plm rsh --mca plm_rsh_agent "sh ${0##*/}" --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
    --mca if_base_do_not_resolve 1 --mca rtc ^hwloc \
    sh -c "cd \"\$ARCBROKER_DIRECTORY\" && exec sh $RANK_SCRIPT" 9>&- &
  wait $!
  status=$?
  each_host fetch || [ $status != 0 ] || status=1
  finish $status
}

if [ $# -gt 0 ]; then start_daemon "$@"; else launch; fi
