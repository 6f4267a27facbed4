#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace smgate::tools {

/// One line on stderr, if that is a terminal, that says how far a step has come. It goes when the
/// step ends. For one thread at a time.
class Progress {
 public:
  /// With no `total` it shows the label alone.
  explicit Progress(std::string label, size_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap enough to call often.
  void update(size_t done);

 private:
  std::string label_;
  size_t total_;
  bool visible_;
  std::chrono::steady_clock::time_point next_draw_{};
};

}  // namespace smgate::tools
