#!/usr/bin/env bash
# Checks the machine code of the engine's library, which no run on a wide CPU would find fault with.
#   - Only a file named for an instruction set uses that set's encodings.
#   - Such a file shares no inline function, since the linker could pick its copy for everyone.
#   - The IFMA kernels, which Valgrind cannot run, let no vector or mask decide what memory is touched.
set -euo pipefail
library=$1

# Prints "object level": 2 if it has an EVEX instruction, 1 if it has a VEX one, and else 0.
widest_encodings() {
  objdump --disassemble --wide "$library" | awk -F '\t' '
    / file format / { sub(/:.*/, ""); object = $0; level[object] += 0 }
    $2 ~ /^62 / { level[object] = 2 }
    $2 ~ /^c[45] / && level[object] < 1 { level[object] = 1 }
    END { for (object in level) print object, level[object] }'
}

status=0
wide_objects=0
while read -r object level; do
  case $object in
    *avx512* | *ifma*) allowed=2 ;;
    wipe_stack.*) allowed=2 ;; # It asks the CPU which registers there are to clear.
    *avx2* | *mulx*) allowed=1 ;;
    *) allowed=0 ;;
  esac
  if ((level > allowed)); then
    echo "$object has instructions that its name does not allow."
    status=1
  fi
  wide_objects=$((wide_objects + (level > 0)))
done < <(widest_encodings)
((wide_objects > 0)) || { echo "Found no vector code in $library."; exit 1; }

shared=$(nm --print-file-name --demangle --defined-only "$library" | awk '
  $2 != "W" { next }
  { name = $0; sub(/^[^ ]* W /, "", name); object = $1; sub(/:[^:]*$/, "", object); sub(/.*:/, "", object) }
  !seen[object, name]++ { copies[name]++ }
  object ~ /sse|avx|ifma|mulx/ { wide[name] = object }
  END { for (name in wide) if (copies[name] > 1 || name !~ /smgate/) print wide[name], name }')
if [[ -n $shared ]]; then
  printf 'Compiled for one instruction set, and visible to all:\n%s\n' "$shared"
  status=1
fi

# Gathers, scatters, and masked loads and stores.
steered=$(objdump --disassemble --no-show-raw-insn "$library" | awk '
  / file format / { in_ifma = /ifma/ }
  in_ifma && (/\tv[a-z]*(gather|scatter|maskmov)/ || (/\{%k/ && /\(%/))')
if [[ -n $steered ]]; then
  printf 'In the IFMA kernels, data could steer these accesses:\n%s\n' "$steered"
  status=1
fi
exit $status
