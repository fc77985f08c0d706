# shellcheck shell=sh
# Runs on the node, in the job's folder, with only a POSIX shell and coreutils. These are the parts of
# the launcher that a job with steps uses too.

arc_own=.arcbroker
arc_top=$(pwd -P)

# Ends a job that has not run, in a way that tells the client that the fault is the site's.
fault() {
  printf '%s\n' "$1" | tee "$arc_own/fault" >&2
  exit 213
}

# unpack ARCHIVE FOLDER [replacing]. See io/disk/archive.ts. By default a file that is there already, such as an input of
# its own, stays.
unpack() {
  {
    read -r arc_line && [ "$arc_line" = 'arcbroker-archive 1' ] || return
    while read -r arc_kind arc_size arc_name; do
      [ "$arc_kind" != end ] || return 0
      # The slash keeps a final newline in the name.
      case $arc_name in *\\*) arc_name=$(printf '%b/' "$arc_name") && arc_name=${arc_name%/} ;; esac
      case /$arc_name/ in */../*) return 1 ;; esac
      arc_name=./$2/$arc_name
      [ $# = 2 ] || rm -f "$arc_name"
      if [ "$arc_kind" = folder ]; then
        mkdir -p "$arc_name"
      elif [ -e "$arc_name" ]; then
        head -c "$arc_size" >/dev/null
      else
        { [ -d "${arc_name%/*}" ] || mkdir -p "${arc_name%/*}"; } && head -c "$arc_size" >"$arc_name" &&
          { [ "$arc_kind" = file ] || chmod +x "$arc_name"; }
      fi || { rm -f "$arc_name"; return 1; }
    done
    return 1
  } <"$1"
}

# walk ACTION PATH... Calls ACTION with each file, and each file in a folder. Each path starts with `./`.
walk() {
  arc_action=$1
  shift
  for arc_path; do
    case $arc_path/ in ./$arc_own/* | ./$arc_own-* | */../* | ./*/./* | ././*) continue ;; esac
    [ -e "$arc_path" ] || continue
    case $arc_path in "${arc_stdout_path-}" | "${arc_stderr_path-}") continue ;; esac
    if ! is_inside "$arc_path"; then
      printf '%s\n' "$arc_path leads out of the job's folder, and is not kept" >&2
    elif [ -f "$arc_path" ]; then
      [ -r "$arc_path" ] || chmod u+r "$arc_path"
      "$arc_action" "$arc_path"
    elif [ -d "$arc_path" ] && [ ! -L "$arc_path" ]; then
      walk "$arc_action" "$arc_path"/* "$arc_path"/.[!.]* "$arc_path"/..?*
    fi
  done
}

is_inside() {
  arc_part=$1
  while [ "$arc_part" != . ] && [ ! -L "$arc_part" ]; do arc_part=${arc_part%/*}; done
  [ "$arc_part" = . ] || case $(readlink -f "$1")/ in "$arc_top"/*) ;; *) return 1 ;; esac
}

# below CODE FOLDER... What `**` does: runs the code with each folder, and each folder in it that is not hidden, as $2.
below() {
  while [ $# -gt 1 ]; do
    if [ -d "$2" ]; then
      eval "$1"
      for arc_folder in "$2"/*/; do
        [ -L "${arc_folder%/}" ] || below "$1" "${arc_folder%/}"
      done
    fi
    arc_code=$1
    shift 2
    set -- "$arc_code" "$@"
  done
}

# shellcheck disable=SC2034
duplicate() {
  { [ -d "${2%/*}" ] || mkdir -p "${2%/*}"; } && { ln -Lf "$1" "$2" 2>/dev/null || cp "$1" "$2"; } || arc_lost=1
}

# Runs in a container, before its program. An image's own variables must not hide the job's.
# shellcheck disable=SC2016
arc_entry='echo $$ >>"$0" && { [ -w "${TMPDIR:-/}" ] || unset TMPDIR; } &&
  { [ ! -f "$0.sh" ] || . "./$0.sh"; } && exec "$@" 2>&3 3>&-'

# contain IMAGE OPTION PROGRAM ARGUMENT... The job's folder is /srv inside.
contain() {
  arc_image=$1 arc_option=$2
  shift 2
  arc_runtime=$(command -v apptainer || command -v singularity) || fault 'the node has neither Apptainer nor Singularity'
  # The cache would otherwise be in the job's home, among its results, and a pack would fill one for each task.
  APPTAINER_CACHEDIR=${APPTAINER_CACHEDIR:-${SINGULARITY_CACHEDIR:-${arc_home:-$arc_top}/$arc_own/cache}}
  export APPTAINER_CACHEDIR SINGULARITY_CACHEDIR="$APPTAINER_CACHEDIR"
  # Nodes differ in what they allow. The next way is tried only if the program is known not to have started;
  # one that has started may even have removed the file that tells.
  for arc_way in '' --userns --unsquash; do
    true >"$arc_own/started" || fault 'cannot write in the job'\''s folder'
    # shellcheck disable=SC2086
    ${arc_meter-} "$arc_runtime" --quiet exec $arc_way $arc_option --home .:/srv --pwd /srv "$arc_image" \
      /bin/sh -c "$arc_entry" "$arc_own/started" "$@" 3>&2 2>"$arc_own/complaint"
    arc_status=$?
    if [ -s "$arc_own/started" ] || [ ! -e "$arc_own/started" ]; then return $arc_status; fi
    if is_misspelt "$arc_image"; then cat "$arc_own/complaint" >&2 && return $arc_status; fi
  done
  fault "the container did not start: $(tail -n 3 "$arc_own/complaint")"
}

# Whether an image's server has answered that it has no such image, which no other site would change.
is_misspelt() {
  case $1 in *://*) ;; *) return 1 ;; esac
  grep -Eiq '(manifest|name).unknown|404 not found|image was not found|access to the resource is denied|UNAUTHORIZED: |(invalid|could not parse) reference' \
    "$arc_own/complaint"
}
