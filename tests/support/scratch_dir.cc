#include "tests/support/scratch_dir.h"

#include "base/encoding.h"
#include "base/random.h"

namespace smgate::test {

ScratchDir::ScratchDir()
    : path_(std::filesystem::temp_directory_path() / ("smgate-test-" + to_hex(random_bytes(8)))) {
  std::filesystem::create_directory(path_);
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace smgate::test
