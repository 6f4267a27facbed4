#include "tools/io/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace smgate::tools {
namespace {

constexpr const char* kClearLine = "\r\033[K";
constexpr size_t kBarCells = 24;
constexpr std::chrono::milliseconds kBetweenDraws{100};

}  // namespace

Progress::Progress(std::string label, size_t total)
    : label_(std::move(label)), total_(total), visible_(isatty(STDERR_FILENO) != 0) {
  update(0);
}

Progress::~Progress() {
  if (visible_) std::fputs(kClearLine, stderr);
}

void Progress::update(size_t done) {
  const auto now = std::chrono::steady_clock::now();
  if (!visible_ || now < next_draw_) return;
  next_draw_ = now + kBetweenDraws;
  std::string line = kClearLine + label_;
  if (total_ > 0) {
    const std::string bar(std::min(done, total_) * kBarCells / total_, '#');
    line += fmt::format(" [{:.<{}}] {}/{}", bar, kBarCells, done, total_);
  }
  std::fputs(line.c_str(), stderr);
}

}  // namespace smgate::tools
