#pragma once

// The API's messages as files that people may read, for the gateway and the SDK alike.

#include <google/protobuf/util/json_util.h>

#include "base/file.h"

namespace smgate::envelope {

/// As `write_private_file`.
inline Status write_json_file(const std::filesystem::path& path,
                              const google::protobuf::Message& message, IfExists if_exists) {
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = true;
  style.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json, style).ok()) {
    return kFileError("Cannot write " + path.string() + " as JSON.");
  }
  return write_private_file(path, json, if_exists);
}

/// Passes over fields from a later release. It does not say why it failed, since the parser's words
/// quote the text, which may hold a secret.
inline bool parse_json(const std::string& text, google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  return google::protobuf::util::JsonStringToMessage(text, &message, lenient).ok();
}

}  // namespace smgate::envelope
