#include "gateway/telemetry/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

#include "gateway/telemetry/diagnosis.h"

namespace smgate::gateway {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

class Exposition {
 public:
  using Labels = std::vector<ClientMetric::Label>;

  // Each of these starts a family, which `add` fills.
  Exposition& counter(const std::string& name, const std::string& help) {
    return start(name, help, MetricType::Counter);
  }
  Exposition& gauge(const std::string& name, const std::string& help) {
    return start(name, help, MetricType::Gauge);
  }

  template <class Number>
  Exposition& add(const Number& value, Labels labels = {}) {
    ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return *this;
  }

  void add_each(const std::string& label, const Tally& tally) {
    for (const auto& [name, count] : tally.counts()) add(count, {{label, name}});
  }

  /// With one bucket to each doubling.
  void histogram(const std::string& name, const std::string& help, const Histogram& source) {
    start(name, help, MetricType::Histogram);
    const Histogram::Counts counts = source.counts();
    ClientMetric::Histogram& out = families_.back().metric.emplace_back().histogram;
    for (size_t i = 0; i < Histogram::kBuckets; ++i) {
      if (i > 0 && i % Histogram::kBucketsPerDoubling == 0) {
        out.bucket.push_back({out.sample_count, Histogram::start_of(i)});
      }
      out.sample_count += counts.buckets[i];
    }
    out.bucket.push_back({out.sample_count, std::numeric_limits<double>::infinity()});
    out.sample_sum = std::chrono::duration<double>(counts.sum).count();
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  Exposition& start(const std::string& name, const std::string& help, MetricType type) {
    families_.push_back({"smgate_" + name, help, type, {}});
    return *this;
  }

  std::vector<prometheus::MetricFamily> families_;
};

double in_seconds(const auto& count, double per_second) {
  return static_cast<double>(count) / per_second;
}

void expose_mail(const Counters& counters, const Vitals& vitals, Exposition& out) {
  uint64_t bytes = 0;
  for (const auto& size_class : counters.traffic.bytes) bytes += size_class;
  out.counter("accepted_total", "Messages accepted, duplicates aside.").add(counters.accepted);
  out.counter("accepted_bytes_total", "Their bodies.").add(bytes);
  out.counter("duplicates_total", "Submissions accepted before.").add(counters.duplicates);
  out.counter("throttled_total", "Submissions that waited for their tenant's rate.")
      .add(counters.throttled);
  out.counter("refused_total", "Submissions refused.").add_each("reason", counters.refused);
  out.counter("delivered_total", "Deliveries sent, receipts and repeats included.")
      .add(counters.delivered);
  out.counter("acknowledged_total", "Deliveries acknowledged.").add(counters.acknowledged);
  out.gauge("backlog", "Deliveries in the store that are not acknowledged.").add(vitals.backlog);
  out.histogram("acceptance_seconds", "From reading a message to answering that it is accepted.",
                counters.acceptance);
  out.histogram("delivery_seconds", "From reading a message to sending it to a waiting reader.",
                counters.delivery);
}

void expose_pipeline(const Counters& counters, Exposition& out) {
  const Stages<StageCounter>& of = counters.stages;
  const std::pair<const char*, const StageCounter&> stages[] = {
      {"queued", of.queued},
      {"hashing", of.hashing},
      {"verifying", of.verifying},
      {"sealing", of.sealing},
      {"committing", of.committing},
      {"queued_to_open", of.queued_to_open},
      {"decapsulating", of.decapsulating},
      {"delivering", of.delivering}};
  out.counter("stage_items_total", "Messages that have passed a stage.");
  for (const auto& [name, stage] : stages) out.add(stage.items, {{"stage", name}});
  out.counter("stage_seconds_total", "The time that it held them, summed over the messages.");
  for (const auto& [name, stage] : stages) {
    out.add(in_seconds(stage.held_microseconds, 1e6), {{"stage", name}});
  }

  const std::pair<const char*, const BatchCounter&> batchers[] = {{"admission", counters.admission},
                                                                  {"opening", counters.opening},
                                                                  {"commit", counters.commits}};
  out.counter("batches_total", "Batches run.");
  for (const auto& [name, batcher] : batchers) out.add(batcher.batches, {{"kind", name}});
  out.counter("batch_items_total", "Items in them.");
  for (const auto& [name, batcher] : batchers) out.add(batcher.items, {{"kind", name}});
  out.counter("sm2_operations_total", "SM2 operations in engine batches.").add(counters.sm2_jobs);
  out.counter("sm2_lanes_total", "The SIMD lanes that they could have filled.")
      .add(counters.sm2_lanes);
}

void expose_processors(const Vitals& vitals, Exposition& out) {
  out.gauge("cores", "Cores that the gateway may use.").add(vitals.cpu.cores());
  out.gauge("workers", "Crypto workers.").add(vitals.cpu.workers());
  out.counter("worker_busy_seconds_total", "Their time at work.")
      .add(in_seconds(vitals.workers_busy.count(), 1e9));
  out.counter("cpu_seconds_total", "User and system time of the process.").add(vitals.cpu_seconds);
  out.gauge("resident_bytes", "Memory that the process holds.").add(vitals.resident_bytes);

  const auto device = [](size_t gpu) -> Exposition::Labels {
    return {{"device", "gpu" + std::to_string(gpu)}};
  };
  out.counter("checked_bytes_total", "Ciphertext whose integrity a device has checked.")
      .add(vitals.cpu.checked_bytes(), {{"device", "cpu"}});
  for (size_t i = 0; i < vitals.gpus.size(); ++i)
    out.add(vitals.gpus[i].checked_bytes(), device(i));
  out.gauge("gpu_resting", "1 while a GPU rests after a fault.");
  for (size_t i = 0; i < vitals.gpus.size(); ++i) {
    out.add(vitals.gpus[i].state() == v1::Processor::STATE_RESTING, device(i));
  }
}

void expose_upkeep(const Counters& counters, const Vitals& vitals, Exposition& out) {
  const v1::StoreState& store = vitals.store;
  out.gauge("build_info", "Always 1.").add(1, {{"version", vitals.version}});
  out.gauge("ready", "1 while the gateway can accept mail.").add(readiness_of(vitals).ok());
  out.counter("faults_total", "Times that the gateway did less than it should.")
      .add_each("fault", counters.faults);
  out.counter("failed_admin_logins_total", "Console logins refused.")
      .add(counters.failed_admin_logins);
  out.gauge("store_free_bytes", "Room left for the store.").add(store.free_bytes());
  out.gauge("store_reserve_bytes", "With less, mail is refused.").add(store.reserve_bytes());
  out.gauge("stored_bytes", "Mail and attachments, as quotas count them.")
      .add(store.stored_bytes());
  out.gauge("store_replicas", "Replicas that follow a Kvrocks group's primary.");
  for (const v1::StoreGroup& group : store.groups()) {
    out.add(group.replicas(), {{"group", group.name()}});
  }
  out.gauge("store_required_replicas", "Replicas that must confirm a write.");
  for (const v1::StoreGroup& group : store.groups()) {
    out.add(group.required_replicas(), {{"group", group.name()}});
  }
  out.gauge("certificate_expiry_timestamp_seconds", "When the first TLS certificate in use ends.")
      .add(in_seconds(counters.certificate_expires_at_ms, 1e3));
  out.gauge("last_backup_timestamp_seconds", "When the embedded store was last backed up, or 0.");
  if (store.groups().empty()) out.add(in_seconds(counters.last_backup_at_ms, 1e3));
}

}  // namespace

std::string expose(const Counters& counters, const Vitals& vitals) {
  Exposition out;
  expose_mail(counters, vitals, out);
  expose_pipeline(counters, out);
  expose_processors(vitals, out);
  expose_upkeep(counters, vitals, out);
  return out.text();
}

}  // namespace smgate::gateway
