#pragma once

#include <chrono>
#include <cstddef>

namespace smgate::engine {

/// Adds up the engine calls that its thread makes while it lives. A meter made inside another's
/// lifetime takes over until it ends. With no meter, the engine never reads the clock.
class Meter {
 public:
  struct Reading {
    std::chrono::nanoseconds hashing{};
    std::chrono::nanoseconds verifying{};
    std::chrono::nanoseconds ciphering{};  ///< SM4-GCM, and the rest of SM2.
    size_t sm2_jobs = 0;
    size_t sm2_lanes = 0;  ///< In the whole vectors that those jobs would take up.
  };

  Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  const Reading& reading() const { return reading_; }

 private:
  friend class MeteredCall;

  Meter* outer_;
  Reading reading_;
};

/// For the engine itself: one call, from construction to destruction.
class MeteredCall {
 public:
  using Account = std::chrono::nanoseconds Meter::Reading::*;

  explicit MeteredCall(Account account, size_t sm2_jobs = 0, size_t lanes_per_vector = 1);
  MeteredCall(const MeteredCall&) = delete;
  MeteredCall& operator=(const MeteredCall&) = delete;
  ~MeteredCall();

 private:
  std::chrono::nanoseconds* total_ = nullptr;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace smgate::engine
