# shellcheck shell=sh
# shellcheck disable=SC2016,SC2154
# Follows launcher.sh in the script of a job with steps, to which steps.ts adds the calls. What a container sees as
# /PATH is root/PATH here. Each record of the report ends with NUL.

arc_result=0 arc_stopped='' arc_lost=0 arc_unwritten='' arc_site_mounts=${APPTAINER_MOUNT:-$SINGULARITY_MOUNT}
trap arc_stopped=1 HUP INT TERM XCPU
{ rm -rf kept sent && mkdir -p "$arc_own" home root kept sent && true >report; } || fault 'cannot write in the job'\''s folder'

# put INPUT PATH. What a site has cached is a link out of the job's folder, which would lead nowhere in a container.
put() {
  # A batch system may start the job again.
  [ -e "$1" ] || return 0
  mkdir -p "root${2%/*}" && rm -rf "root$2" && if [ -L "$1" ]; then cp -L "$1" "root$2"; else mv "$1" "root$2"; fi
}

# Runs in the container. An image is read-only, so each path is mounted from the highest of its folders that the image
# lacks: that hides nothing, and lets a program write beside its files. A working folder that the image has is its own.
arc_find_mounts='{ [ -d "$1" ] || printf "%s\n" "$1"; while IFS= read -r path; do printf "%s\n" "$path"; done; } |
  while IFS= read -r path; do
    while [ ! -e "${path%/*}/" ]; do path=${path%/*}; done
    printf "%s\n" "$path"
  done'

# mount_for IMAGE WORKDIR. The paths are the lines of $arc_paths.
mount_for() {
  export APPTAINER_MOUNT="$arc_site_mounts" SINGULARITY_MOUNT="$arc_site_mounts"
  printf '%s\n' "$arc_paths" >"$arc_own/paths"
  contain "$1" '' /bin/sh -c "exec <$arc_own/paths; $arc_find_mounts" sh "$2" >"$arc_own/mounts" ||
    fault 'cannot look into the container'
  while IFS= read -r arc_mount; do
    [ -e "root$arc_mount" ] || mkdir -p "root$arc_mount" || fault "cannot make room for the folder $arc_mount"
  done <"$arc_own/mounts"
  APPTAINER_MOUNT=$(
    [ -z "$arc_site_mounts" ] || printf '%s\n' "$arc_site_mounts"
    LC_ALL=C sort -u "$arc_own/mounts" | sed 's/"/""/g; s/.*/type=bind,"src=root&","dst=&"/'
  )
  SINGULARITY_MOUNT=$APPTAINER_MOUNT
}

# tell NUMBER STREAM FILE. The end of a step's stream goes to the report, and to the job's own stream.
tell() {
  { printf '%s %s ' "$2" "$1" && tail -c 10000 "$3" | tr -d '\000' && printf '\000'; } >>report
  tail -c 10000 "$3"
}

# step NUMBER MAY_FAIL STDOUT STDERR WORKDIR IMAGE OPTION PROGRAM ARGUMENT...
step() {
  [ "$arc_result" = 0 ] || return 0
  arc_number=$1 arc_may_fail=$2 arc_stdout=$3 arc_stderr=$4
  mount_for "$6" "$5"
  shift 5
  arc_start=$(date +%s)
  if [ "$arc_stdout" = "$arc_stderr" ]; then
    contain "$@" >"$arc_stdout" 2>&1
  else
    contain "$@" >"$arc_stdout" 2>"$arc_stderr"
  fi
  arc_status=$?
  printf 'step %s %s %s %s\000' "$arc_number" "$arc_start" "$(date +%s)" "$arc_status" >>report
  tell "$arc_number" stdout "$arc_stdout"
  tell "$arc_number" stderr "$arc_stderr" >&2
  [ "$arc_may_fail" = true ] || arc_result=$arc_status
  [ -z "$arc_stopped" ] || arc_result=143
}

# An absolute link that a step has made means a path of its container.
mend_links() {
  find root -lname '/*' -exec /bin/sh -c 'for link; do
    target=$PWD/root$(readlink "$link")
    if [ -e "$target" ] || [ -L "$target" ]; then ln -sfn "$target" "$link"; fi
  done' sh {} +
  # Gathering follows no link to a folder, so one that stays among the task's files, and is no loop, becomes a copy.
  find root -type l -xtype d -exec /bin/sh -c 'for link; do
    target=$(readlink -f "$link")
    case $(readlink -f "${link%/*}")/ in "$target"/*) continue ;; esac
    case $target in "$(pwd -P)"/root/*) rm "$link" && { cp -Rl "$target" "$link" || exit; } ;; esac
  done' sh {} + || arc_lost=1
}

# keep PATH... Gathers files, and the files in folders, in $arc_own/outputs.
keep() {
  walk keep_file "$@"
}

keep_file() {
  [ -e "$arc_own/outputs/$1" ] || duplicate "$1" "$arc_own/outputs/$1"
}

# gather NUMBER INTO PATH [CODE]. The file or folder at PATH, or what the code keeps below it, become INTO/NUMBER.
gather() {
  arc_number=$1 arc_into=$2/$1 arc_base=./root$3
  shift 3
  if [ ! -d "$arc_base" ]; then
    keep "$arc_base"
  elif [ $# = 0 ]; then
    keep "$arc_base"/* "$arc_base"/.[!.]* "$arc_base"/..?*
  else
    eval "$1"
  fi
  [ ! -d "$arc_base" ] || { mkdir -p "$arc_own/outputs/$arc_base" && printf 'folder %s\000' "$arc_number" >>report; }
  if [ -e "$arc_own/outputs/$arc_base" ]; then
    mv "$arc_own/outputs/$arc_base" "$arc_into" || arc_lost=1
  else
    printf '%s\n' "the output ${arc_base#./root} was not written" >&2
    arc_unwritten=1
  fi
}

report_files() {
  find kept sent -type f -printf 'file %s %P\000' >>report || arc_lost=1
}

# enfold PATH NAME. PATH becomes a folder, which holds what was there as NAME.
enfold() {
  { mkdir "$1.new" && { [ ! -e "$1" ] || mv "$1" "$1.new/$2"; } && mv "$1.new" "$1"; } || arc_lost=1
}

# finish [FILE]. A job that could not keep an output fails with EX_IOERR. One that has not written an output fails only
# if the file holds the exit code of a program that failed.
finish() {
  [ "$arc_result" = 0 ] || exit "$arc_result"
  [ "$arc_lost" = 0 ] || exit 74
  [ -n "$arc_unwritten" ] || exit 0
  exit "$(grep -sxm1 -E '[1-9][0-9]?|1[0-9]{2}|2[0-4][0-9]|25[0-5]' "${1:-/dev/null}" || echo 0)"
}
