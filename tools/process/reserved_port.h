#pragma once

#include <cstdint>
#include <string>

#include "base/descriptor.h"
#include "base/result.h"

namespace smgate::tools {

/// A free loopback port that the system then gives to nobody else, so that a server which stops can
/// come back to it. The server listens with SO_REUSEADDR; while none does, connections are refused.
class ReservedPort {
 public:
  static Result<ReservedPort> take();

  uint16_t number() const { return number_; }
  /// "127.0.0.1:PORT".
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

 private:
  ReservedPort(Descriptor holder, uint16_t number) : holder_(std::move(holder)), number_(number) {}

  Descriptor holder_;  ///< Bound, and never listening.
  uint16_t number_;
};

}  // namespace smgate::tools
