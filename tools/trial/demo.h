#pragma once

#include <vector>

#include "base/result.h"
#include "tools/trial/options.h"

namespace smgate::tools {

struct DemoOptions : TrialOptions {
  std::vector<std::string> files;
  bool keep = false;
};

/// `smgate demo`. It prints its report, and fails if any check did.
Status demo(const DemoOptions& options);

}  // namespace smgate::tools
