#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace smgate::test {

std::filesystem::path source_dir();

/// One line of a file in tests/vectors. A missing field throws.
struct Vector {
  std::map<std::string, std::string> fields;  ///< Values that are not strings, as JSON.

  const std::string& text(const std::string& field) const { return fields.at(field); }
  Bytes bytes(const std::string& field) const;
};

/// Throws if the file is missing or empty.
std::vector<Vector> load_vectors(const std::string& file_name);

}  // namespace smgate::test
