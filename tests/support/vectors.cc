#include "tests/support/vectors.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/encoding.h"

namespace smgate::test {

std::filesystem::path source_dir() { return SMGATE_SOURCE_DIR; }

Bytes Vector::bytes(const std::string& field) const { return from_hex(text(field)).value(); }

std::vector<Vector> load_vectors(const std::string& file_name) {
  std::ifstream file(source_dir() / "tests" / "vectors" / file_name);
  std::vector<Vector> vectors;
  for (std::string line; std::getline(file, line);) {
    Vector& vector = vectors.emplace_back();
    const auto row = nlohmann::json::parse(line);
    for (const auto& [name, value] : row.items()) {
      vector.fields[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  if (vectors.empty()) throw std::runtime_error("no vectors in " + file_name);
  return vectors;
}

}  // namespace smgate::test
