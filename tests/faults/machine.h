#pragma once

#include <filesystem>
#include <random>

#include "base/clock.h"
#include "tests/faults/switches.h"
#include "tests/support/gateway_process.h"

namespace smgate::test {

/// The disk and the clock of every gateway that this process starts while it lives.
class Machine {
 public:
  Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  Switches* operator->() const { return switches_; }
  void set_clock(Time time) const { switches_->clock_ms = to_unix_ms(time); }

  /// Leaves a little room, so that a record is torn. With SMGATE_FILL_DISK set it fills the real
  /// file system instead, which must be a small one of the test's own.
  void fill_disk() const;
  void free_disk() const;

  /// For a gateway that has been killed: takes back what it had not synced. Given `luck`, some of
  /// that may have reached the disk.
  void cut_power(const GatewayProcess& gateway, std::mt19937_64* luck = nullptr) const;

 private:
  ScratchDir folder_;
  Switches* switches_;
  std::string sanitizer_options_;
};

/// The number in an environment variable.
size_t number_from(const char* name, size_t otherwise);
/// Multiplies the tests' rounds.
inline size_t soak_factor() { return number_from("SMGATE_SOAK", 1); }

uint64_t count_of(const GatewayProcess& gateway, const std::string& fault);

}  // namespace smgate::test
