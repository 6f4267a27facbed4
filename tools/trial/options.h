#pragma once

#include <string>

namespace smgate::tools {

/// What `demo` and `load` both take.
struct TrialOptions {
  /// A running gateway's data folder or operator credential. If empty, the trial starts its own.
  std::string gateway;
  bool json = false;
};

}  // namespace smgate::tools
