#pragma once

#include "base/result.h"
#include "tools/trial/options.h"

namespace smgate::tools {

struct LoadOptions : TrialOptions {
  std::string custody = "device";  ///< The recipients'. Senders always hold their own keys.
  size_t tenants = 16;
  size_t users = 1000;
  size_t size = 1024;
  size_t messages = 0;  ///< Zero picks a number that suits the size and the rate.
  size_t rate = 0;      ///< Messages a second over all tenants. Zero is as fast as they are taken.
  bool stream_per_device = false;

  bool held() const { return custody == "gateway"; }
};

/// `smgate load`. It prints its report, and fails if anything was refused, lost or wrong.
Status load(LoadOptions options);

}  // namespace smgate::tools
