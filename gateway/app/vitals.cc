#include "gateway/app/vitals.h"

#include <algorithm>

#include "base/release.h"
#include "gateway/telemetry/process.h"

namespace smgate::gateway {
namespace {

void look_at_store(const Context& context, Vitals& vitals) {
  const StoreState state = context.store.state();
  vitals.store_health = context.store.health();
  vitals.backlog = state.waiting;
  v1::StoreState& store = vitals.store;
  store.set_engine(state.engine);
  store.set_writable(vitals.store_health.ok());
  store.set_free_bytes(context.store.free_bytes());
  store.set_capacity_bytes(state.capacity_bytes);
  store.set_reserve_bytes(context.config.store.reserve_bytes);
  store.set_stored_bytes(state.stored_bytes);
  for (const StoreState::Group& group : state.groups) {
    v1::StoreGroup& shown = *store.add_groups();
    shown.set_name(group.name);
    shown.set_primary(group.primary);
    shown.set_replicas(group.replicas);
    shown.set_required_replicas(group.required_replicas);
    shown.set_failovers(group.failovers);
    shown.set_trouble(group.problem);
  }
}

v1::GpuIdleReason why_unusable(const engine::GpuState& state) {
  if (state.absence == engine::GpuAbsence::kTurnedOff) return v1::GPU_IDLE_REASON_OFF;
  if (state.devices.empty()) return v1::GPU_IDLE_REASON_NO_DEVICE;
  const auto rests = [](const auto& device) { return device.resting_because.has_value(); };
  return std::ranges::all_of(state.devices, rests) ? v1::GPU_IDLE_REASON_RESTING
                                                   : v1::GPU_IDLE_REASON_UNSPECIFIED;
}

void look_at_engine(const engine::Engine& engine, Vitals& vitals) {
  const engine::GpuState state = engine.gpu_state();
  vitals.cpu.set_kind(v1::Processor::KIND_CPU);
  vitals.cpu.set_name(engine.description());
  vitals.cpu.set_checked_bytes(state.cpu_bytes);
  for (const engine::GpuDeviceState& device : state.devices) {
    v1::Processor& gpu = vitals.gpus.emplace_back();
    gpu.set_kind(v1::Processor::KIND_GPU);
    gpu.set_name(device.name);
    gpu.set_state(device.resting_because ? v1::Processor::STATE_RESTING
                                         : v1::Processor::STATE_IDLE);
    gpu.set_checked_bytes(device.bytes);
    gpu.set_faults(device.faults);
  }
  vitals.gpu_unusable = why_unusable(state);
  vitals.gpu_detail = engine.gpu_description();
}

}  // namespace

Vitals take_vitals(const Context& context, const WorkerPool& workers) {
  Vitals vitals{.version = std::string(kRelease),
                .workers_busy = workers.busy_time(),
                .cpu_seconds = cpu_seconds(),
                .resident_bytes = resident_bytes(),
                .host = host_ticks(),
                .batch_items = batch_limits(context).get().items,
                .commit_window = context.live_commit_window.load()};
  vitals.cpu.set_cores(static_cast<uint32_t>(usable_cores()));
  vitals.cpu.set_workers(static_cast<uint32_t>(workers.size()));
  look_at_store(context, vitals);
  look_at_engine(context.engine, vitals);
  return vitals;
}

}  // namespace smgate::gateway
