#pragma once

// tuning.json, in the data folder. It is not in the store, since gateways that share one may differ
// in their hardware.

#include <filesystem>

#include "base/result.h"
#include "gateway/tuning/saved.pb.h"

namespace smgate::gateway::tune {

inline constexpr std::string_view kSavedSettingsFile = "tuning.json";

/// Empty if there is no file. Fields from a later release are passed over.
Result<SavedSettings> read_saved_settings(const std::filesystem::path& data);

/// After a crash the file is whole or as before.
Status write_saved_settings(const std::filesystem::path& data, const SavedSettings& saved);

}  // namespace smgate::gateway::tune
