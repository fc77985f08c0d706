import type { CommandOutline } from "./outline.ts";

// The scripts hold every word themselves, so that Tab does not wait for Node to start.

/** A function for both shells. Given the words before the cursor, it sets `flags` and `subcommands`. */
function lookUpFunction(outlines: readonly CommandOutline[]): string {
  const cases = outlines.map(
    ({ path, subcommands, flags }) =>
      `      '${`arcbroker ${path}`.trim()}') subcommands='${subcommands.join(" ")}' flags='${flags.join(" ")}' ;;`,
  );
  return `_arcbroker_look_up() {
  local program="\${1##*/}" known= word
  shift
  [ "$program" = arcbroker ] || set -- "\${program#arc}" "$@"
  for word in arcbroker "$@"; do
    case "\${known:+$known }$word" in
${cases.join("\n")}
      *) continue ;;
    esac
    known="\${known:+$known }$word"
  done
}`;
}

export function bashScript(outlines: readonly CommandOutline[], programs: readonly string[]): string {
  return `${lookUpFunction(outlines)}

_arcbroker() {
  local current="\${COMP_WORDS[COMP_CWORD]}" flags subcommands
  _arcbroker_look_up "\${COMP_WORDS[@]:0:COMP_CWORD}"
  case $current in
    -*) COMPREPLY=($(compgen -W "$flags" -- "$current")) ;;
    *) COMPREPLY=($(compgen -W "$subcommands" -- "$current")) ;;
  esac
}

complete -o default -F _arcbroker ${programs.join(" ")}`;
}

export function zshScript(outlines: readonly CommandOutline[], programs: readonly string[]): string {
  return `#compdef ${programs.join(" ")}

${lookUpFunction(outlines)}

_arcbroker() {
  local flags subcommands
  _arcbroker_look_up "\${(@)words[1,CURRENT-1]}"
  if [[ $PREFIX == -* ]]; then
    compadd -- \${=flags}
  elif [[ -n $subcommands ]]; then
    compadd -- \${=subcommands}
  else
    _files
  fi
}

# Loaded from fpath, this file is the function's first call.
if [[ $funcstack[1] == _arcbroker ]]; then _arcbroker; else compdef _arcbroker ${programs.join(" ")}; fi`;
}
