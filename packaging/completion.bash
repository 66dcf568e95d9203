# shellcheck shell=bash
# bash completion for gdr-doctor. Commands, options and codes come from the program itself.

_gdr_doctor() {
  local current=$2 previous=$3 command=() word choices
  local commands
  commands=$("$1" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p' | paste -sd ' ')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ " $commands " != *" $word "* ]] || command=("$word")
  done
  case $previous in
    -o | --output | --from | --like | --config | --log | --hosts | --sysroot | --nccl-library | --ucx-library) return ;;
    --format) choices=$("$1" "${command[0]:-check}" --help | sed -n 's/^ *--format FORMAT *//p' | tr -d ,) ;;
    --color) choices='auto always never' ;;
    --scope) choices='all node' ;;
    --fail-on) choices='fail warn never' ;;
    --require) choices='peermem dmabuf gdrcopy nccl ucx ibgda mooncake' ;;
    --prove) choices='gdrcopy nccl ucx' ;;
    --memory) choices='gpu host' ;;
    --pid) choices=$(cd /proc && echo [0-9]*) ;;
    --user) choices=$(compgen -u) ;;
    --nic) choices=$(ls /sys/class/infiniband 2>/dev/null) ;;
    *)
      if [[ $current == -* ]]; then
        choices=$("$1" "${command[0]:-check}" --help-all | grep -oE -- '--[a-z-]+')
      elif [[ $previous =~ ^(--ignore|--fail|explain)$ ]]; then
        choices=$("$1" list --format markdown | grep '^|' | cut -s -d '`' -f 2)
      elif [[ ${#command[@]} == 0 ]]; then
        choices=$commands
      fi
      ;;
  esac
  # In a list, only the part after the last comma is completed.
  local done_part=${current%"${current##*,}"}
  mapfile -t COMPREPLY < <(compgen -P "$done_part" -W "$choices" -- "${current##*,}")
}

complete -o default -F _gdr_doctor gdr-doctor
