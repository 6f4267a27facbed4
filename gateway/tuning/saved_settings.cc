#include "gateway/tuning/saved_settings.h"

#include "base/file.h"
#include "envelope/json_file.h"

namespace smgate::gateway::tune {

Result<SavedSettings> read_saved_settings(const std::filesystem::path& data) {
  const std::filesystem::path file = data / kSavedSettingsFile;
  SavedSettings saved;
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) return saved;
  SMGATE_ASSIGN(const Bytes json, read_file(file));
  if (!envelope::parse_json(json, saved)) return kFileError(file.string() + " is damaged.");
  return saved;
}

Status write_saved_settings(const std::filesystem::path& data, const SavedSettings& saved) {
  return envelope::write_json_file(data / kSavedSettingsFile, saved, IfExists::kReplace);
}

}  // namespace smgate::gateway::tune
