// Checks every code path of this CPU with nothing but the standard library, so that it can run on
// a bare host or under an emulator.

#include <cstdio>
#include <cstdlib>

#include "engine/check/checks.h"
#include "engine/check/paths.h"

namespace smgate::engine::check {
namespace {

Status check_every_path(const std::filesystem::path& folder) {
  SMGATE_ASSIGN(const std::vector<Engine> engines, every_path());
  for (const Engine& engine : engines) {
    std::printf("%s: ", engine.description().c_str());
    std::fflush(stdout);
    SMGATE_ASSIGN(const size_t rows, check_vectors(engine, folder));
    SMGATE_TRY(compare(engine, engines.front()));
    std::printf("%zu vectors pass, and it agrees with the portable path\n", rows);
  }
  return {};
}

}  // namespace
}  // namespace smgate::engine::check

// NOLINTNEXTLINE(bugprone-exception-escape): a malformed vector file may abort the check.
int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs(
        "Usage: smgate-engine-check VECTORS\nFor example: smgate-engine-check tests/vectors\n",
        stderr);
    return EXIT_FAILURE;
  }
  const smgate::Status status = smgate::engine::check::check_every_path(argv[1]);
  if (!status) std::fprintf(stderr, "%s\n", status.error().message.c_str());
  return status ? EXIT_SUCCESS : EXIT_FAILURE;
}
