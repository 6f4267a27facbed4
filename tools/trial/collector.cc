#include "tools/trial/collector.h"

#include "envelope/header.h"

namespace smgate::tools {
namespace {

Parcel* find_parcel(std::span<Parcel> parcels, ByteView message_id) {
  const size_t place = number_of_parcel(message_id) - parcels.front().number;
  return place < parcels.size() ? &parcels[place] : nullptr;
}

Leg* find_leg(Parcel* parcel, size_t recipient) {
  if (parcel == nullptr) return nullptr;
  const auto found = std::ranges::equal_range(parcel->legs, recipient, {}, &Leg::recipient);
  return found.empty() ? nullptr : &found.front();
}

}  // namespace

Anomalies& Anomalies::operator+=(const Anomalies& other) {
  wrong += other.wrong;
  repeated += other.repeated;
  out_of_order += other.out_of_order;
  return *this;
}

Result<size_t> Collector::take(v1::SubscribeResponse& response, std::span<Parcel> parcels) {
  anomalies_.wrong += static_cast<size_t>(response.ack_failures_size());
  const Instant now = instant_now();
  size_t receipts = 0;
  for (v1::Delivery& delivery : *response.mutable_deliveries()) {
    if (delivery.has_notice()) {
      // No receipt will come for that message, so there is no use in waiting for the rest.
      return kTrialFailed(envelope::to_string(delivery.notice().recipient()) +
                          " will never read a message: it expired, or could not be opened.");
    }
    v1::Ack ack;
    *ack.mutable_position() = delivery.position();
    if (!delivery.has_receipt()) {
      take_message(delivery, parcels, now, ack);
    } else if (take_receipt(delivery, parcels)) {
      ++receipts;
    }
    feed_.acknowledge(std::move(ack));
  }
  return receipts;
}

size_t Collector::user_at(const v1::Address& address) const {
  const auto& [tenants, users] = workload_.population();
  const size_t tenant = workload_.options().stream_per_device ? users[lane_].tenant : lane_;
  const auto found = tenants[tenant].users_by_id.find(address.user());
  const bool known = found != tenants[tenant].users_by_id.end() &&
                     users[found->second].recipient.address.device() == address.device();
  return known ? found->second : SIZE_MAX;
}

size_t Collector::reader_of(const v1::Delivery& delivery) const {
  const size_t user = user_at(delivery.mailbox());
  return user != SIZE_MAX && lane_of(workload_, user) == lane_ ? user : SIZE_MAX;
}

void Collector::take_message(v1::Delivery& delivery, std::span<Parcel> parcels, Instant now,
                             v1::Ack& ack) {
  const bool opened = delivery.has_opened();
  if (!opened && !header_.ParseFromString(delivery.envelope().header())) header_.Clear();
  const v1::Header& header = opened ? delivery.opened().header() : header_;
  Parcel* parcel = find_parcel(parcels, header.message_id());
  Leg* leg = find_leg(parcel, reader_of(delivery));
  if (leg == nullptr) {
    ++anomalies_.wrong;
    return;
  }
  ack.set_receipt(opened ? delivery.opened().receipt() : leg->receipt.copy());
  if (leg->delivery.has_position()) {
    ++anomalies_.repeated;
    return;
  }
  size_t& latest = latest_from_[lane_of(workload_, parcel->sender)];
  if (parcel->number < std::exchange(latest, parcel->number)) ++anomalies_.out_of_order;
  leg->delivered_at = now;
  leg->delivery = std::move(delivery);
}

bool Collector::take_receipt(const v1::Delivery& delivery, std::span<Parcel> parcels) {
  const v1::Receipt& receipt = delivery.receipt();
  Parcel* parcel = find_parcel(parcels, receipt.message_id());
  Leg* leg = find_leg(parcel, user_at(receipt.recipient()));
  if (leg == nullptr || reader_of(delivery) != parcel->sender ||
      leg->receipt.view() != receipt.value()) {
    ++anomalies_.wrong;
    return false;
  }
  return !std::exchange(leg->answered, true);
}

}  // namespace smgate::tools
