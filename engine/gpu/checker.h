#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/cpu/hash_kernels.h"
#include "engine/integrity.h"

namespace smgate::engine::gpu {

class Device;

/// `Engine::check`: offers a batch to each device in turn, and otherwise to the CPU. It never waits
/// for a device to come free. Thread-safe.
class Checker {
 public:
  static Result<std::unique_ptr<Checker>> open(const GpuOptions& options,
                                               const cpu::HashKernels& cpu);
  ~Checker();

  void check(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault);
  std::string description() const;

 private:
  Checker(const GpuOptions& options, const cpu::HashKernels& cpu);
  void open_devices(const GpuOptions& options);
  bool try_devices(std::span<IntegrityJob> jobs, const GpuFaultHandler& on_fault);

  const cpu::HashKernels& cpu_;
  const size_t min_batch_bytes_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<std::string> problems_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace smgate::engine::gpu
