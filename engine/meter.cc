#include "engine/meter.h"

#include <utility>

namespace smgate::engine {
namespace {

thread_local Meter* running = nullptr;

}  // namespace

Meter::Meter() : outer_(std::exchange(running, this)) {}

Meter::~Meter() { running = outer_; }

MeteredCall::MeteredCall(Account account, size_t sm2_jobs, size_t lanes_per_vector) {
  if (running == nullptr) return;
  Meter::Reading& reading = running->reading_;
  reading.sm2_jobs += sm2_jobs;
  reading.sm2_lanes += (sm2_jobs + lanes_per_vector - 1) / lanes_per_vector * lanes_per_vector;
  total_ = &(reading.*account);
  started_ = std::chrono::steady_clock::now();
}

MeteredCall::~MeteredCall() {
  if (total_ != nullptr) *total_ += std::chrono::steady_clock::now() - started_;
}

}  // namespace smgate::engine
