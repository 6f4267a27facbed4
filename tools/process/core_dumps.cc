#include "tools/process/core_dumps.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <cstdlib>
#include <string_view>

namespace smgate::tools {

void forbid_core_dumps() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
  const char* allowed = std::getenv("SMGATE_CORE_DUMPS");
  if (allowed != nullptr && std::string_view(allowed) == "1") return;
  // The limit alone does not bind a core_pattern that pipes to a program.
  prctl(PR_SET_DUMPABLE, 0);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

}  // namespace smgate::tools
