#include "gateway/app/scratch_gateway.h"

#include <algorithm>

#include "base/reasons.h"
#include "gateway/app/core.h"
#include "gateway/store/rocks/rocks_store.h"
#include "gateway/tuning/courier.h"
#include "gateway/tuning/tuning.h"

namespace smgate::gateway {
namespace {

class ScratchGateway final : public tune::Bench {
 public:
  explicit ScratchGateway(const tune::BenchSpec& spec)
      : permit_(spec.permit),
        most_in_flight_(static_cast<size_t>(
            std::clamp(kBytesInFlight / tune::mean_footprint(spec.mix), 1.0, 16'384.0))) {}

  ~ScratchGateway() override {
    for (tune::Courier& courier : couriers_) courier.hang_up();
    core_.reset();
  }

  Status open(const tune::BenchSpec& spec) {
    const Config config = config_for(spec);
    SMGATE_ASSIGN(auto store, open_rocks_store({.folder = spec.folder / "store",
                                                .cache_bytes = config.store.cache_bytes,
                                                .allow_replays = true}));
    SMGATE_ASSIGN(core_, Core::open(config, spec.engine.fork(config.engine.key_table_bytes),
                                    std::move(store), DataKey::random()));
    // One tenant's strand is one thread's worth of work, so a large machine needs several.
    const size_t tenants = std::clamp<size_t>(tune::workers_for(0) / 2, 2, 16);
    const Services services = core_->services();
    SMGATE_ASSIGN(auto mail, tune::make_scratch_mail(services, spec.mix, tenants, permit_));
    for (tune::ScratchTenant& tenant : mail) {
      couriers_.emplace_back(services.relay, std::move(tenant),
                             std::min<size_t>(spec.config.limits.max_batch_items, 256));
    }
    return {};
  }

  size_t most_in_flight() const override { return most_in_flight_; }

  Result<tune::Measurement> measure(const tune::Values& values, size_t in_flight,
                                    tune::Seconds time) override {
    SMGATE_TRY(core_->tuning().settings().controls().apply(values));
    const Instant start = instant_now();
    const Instant until = start + std::chrono::duration_cast<Instant::duration>(time);
    for (size_t i = 0; i < couriers_.size(); ++i) {
      couriers_[i].start((in_flight + couriers_.size() - 1 - i) / couriers_.size(), until);
    }
    tune::Outcome outcome;
    for (tune::Courier& courier : couriers_) {
      for (bool done = false; !done;) {
        SMGATE_TRY(permit_());
        if (instant_now() > until + kPatience) {
          return reason::kStoreFailed("The scratch gateway has stalled. Check the disk.");
        }
        SMGATE_ASSIGN(done, courier.wait(std::chrono::milliseconds(100)));
      }
      outcome.add(courier.take_outcome());
    }
    return outcome.since(start);
  }

 private:
  static constexpr double kBytesInFlight = 128.0 * kMiB;
  static constexpr std::chrono::minutes kPatience{5};

  /// What shapes the flow is as in the live gateway. Its quotas and rates are not wanted.
  static Config config_for(const tune::BenchSpec& spec) {
    Config config = tune::with_values({}, tune::values_in(spec.config));
    config.server.data = spec.folder;
    config.store.reserve_bytes = 0;
    config.limits.max_body_bytes = spec.config.limits.max_body_bytes;
    config.limits.max_window = spec.config.limits.max_window;
    config.limits.stream_buffer_bytes = spec.config.limits.stream_buffer_bytes;
    config.limits.tenant_buffer_bytes = config.limits.stream_buffer_bytes + kGiB;
    config.limits.max_devices_per_user = 1024;
    config.limits.max_mailbox_depth = 1'000'000'000;
    return config;
  }

  const tune::Permit permit_;
  const size_t most_in_flight_;
  std::deque<tune::Courier> couriers_;
  std::unique_ptr<Core> core_;
};

}  // namespace

Result<std::unique_ptr<tune::Bench>> open_scratch_gateway(const tune::BenchSpec& spec) {
  auto gateway = std::make_unique<ScratchGateway>(spec);
  SMGATE_TRY(gateway->open(spec));
  return gateway;
}

}  // namespace smgate::gateway
