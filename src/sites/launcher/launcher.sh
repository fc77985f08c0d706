# shellcheck shell=sh
# Runs on the node, in the job's folder, with only a POSIX shell and coreutils. launcher.ts adds the job's own steps.

arc_own=.arcbroker
arc_top=$(pwd -P)

# Ends a job that has not run, in a way that tells the client that the fault is the site's.
fault() {
  printf '%s\n' "$1" | tee "$arc_own/fault" >&2
  exit 213
}

# unpack ARCHIVE FOLDER. See io/disk/archive.ts. A file that is there already, such as an input of its own, stays.
unpack() {
  {
    read -r arc_line && [ "$arc_line" = 'arcbroker-archive 1' ] || return
    while read -r arc_kind arc_size arc_name; do
      [ "$arc_kind" != end ] || return 0
      # The slash keeps a final newline in the name.
      case $arc_name in *\\*) arc_name=$(printf '%b/' "$arc_name") && arc_name=${arc_name%/} ;; esac
      case /$arc_name/ in */../*) return 1 ;; esac
      arc_name=./$2/$arc_name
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

# keep PATH... Gathers files, and the files in folders, where the site keeps them. Each path starts with `./`.
keep() {
  for arc_path; do
    case $arc_path/ in ./$arc_own/* | */../* | ./*/./* | ././*) continue ;; esac
    [ -e "$arc_path" ] || continue
    case $(readlink -f "$arc_path")/ in
      "$arc_top"/*) ;;
      *) printf '%s\n' "$arc_path leads out of the job's folder, and is not kept" >&2 && continue ;;
    esac
    if [ -f "$arc_path" ]; then
      arc_kept=$arc_own/outputs/$arc_path
      [ -e "$arc_kept" ] || { { [ -d "${arc_kept%/*}" ] || mkdir -p "${arc_kept%/*}"; } &&
        { ln -L "$arc_path" "$arc_kept" 2>/dev/null || cp "$arc_path" "$arc_kept"; }; } || arc_lost=1
    elif [ -d "$arc_path" ] && [ ! -L "$arc_path" ]; then
      keep "$arc_path"/* "$arc_path"/.[!.]* "$arc_path"/..?*
    fi
  done
}

# contain IMAGE OPTION PROGRAM ARGUMENT... The job's folder is /srv inside.
contain() {
  arc_image=$1 arc_option=$2
  shift 2
  arc_runtime=$(command -v apptainer || command -v singularity) || fault 'the node has neither Apptainer nor Singularity'
  # Nodes differ in what they allow. The next way is tried only if the program is known not to have started;
  # one that has started may even have removed the file that tells.
  for arc_way in '' --userns --unsquash; do
    true >"$arc_own/started" || fault 'cannot write in the job'\''s folder'
    # shellcheck disable=SC2016,SC2086
    "$arc_runtime" --quiet exec $arc_way $arc_option --home .:/srv --pwd /srv "$arc_image" \
      /bin/sh -c 'echo started >>"$0" && exec "$@" 2>&3 3>&-' "$arc_own/started" "$@" 3>&2 2>"$arc_own/complaint"
    arc_status=$?
    if [ -s "$arc_own/started" ] || [ ! -e "$arc_own/started" ]; then return $arc_status; fi
  done
  fault "the container did not start: $(tail -n 3 "$arc_own/complaint")"
}

# run COMMAND... Outlives a signal that ends the command, so that what it has written can still be kept.
run() {
  rm -rf "$arc_own/outputs" "$arc_own/fault"
  trap : HUP INT TERM XCPU
  "$@"
  arc_status=$? arc_lost=0
}

leave() {
  exit $((arc_status ? arc_status : arc_lost))
}
