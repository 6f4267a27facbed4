#include "gateway/tuning/saved_settings.h"

#include <google/protobuf/util/json_util.h>

#include "base/file.h"

namespace smgate::gateway::tune {

Result<v1::SavedSettings> read_saved_settings(const std::filesystem::path& data) {
  const std::filesystem::path file = data / kSavedSettingsFile;
  v1::SavedSettings saved;
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) return saved;
  SMGATE_ASSIGN(const Bytes json, read_file(file));
  google::protobuf::util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  if (!google::protobuf::util::JsonStringToMessage(json, &saved, lenient).ok()) {
    return kFileError(file.string() + " is damaged.");
  }
  return saved;
}

Status write_saved_settings(const std::filesystem::path& data, const v1::SavedSettings& saved) {
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = true;
  style.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(saved, &json, style).ok()) {
    return kFileError("Cannot write the settings as JSON.");
  }
  return write_private_file(data / kSavedSettingsFile, json, IfExists::kReplace);
}

}  // namespace smgate::gateway::tune
