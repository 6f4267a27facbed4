#include "gateway/relay/outbox.h"

namespace smgate::gateway {
namespace {

/// A response ends before it would pass this, unless one delivery alone does.
constexpr size_t kParcelBytes = 512 * kKiB;
/// What even an empty response counts for as work.
constexpr size_t kParcelCost = 2 * kKiB;

}  // namespace

size_t Outbox::add(const Posted& posted) {
  const size_t bytes = posted.bytes();
  if (packing_ && packing_->bytes + bytes > kParcelBytes) dispatch();
  Parcel& parcel = packing();
  parcel.bytes += bytes;
  v1::Delivery& delivery = *parcel.response->add_deliveries();
  posted.describe(delivery);
  if (delivery.has_position()) delivery.mutable_position()->set_epoch(epoch_);
  if (posted.mail->arrived) parcel.arrivals.push_back(*posted.mail->arrived);
  if (posted.device->gateway_custody && delivery.has_envelope()) {
    parcel.to_open.emplace_back(posted, &delivery);
  }
  return bytes;
}

void Outbox::close(const v1::SubscribeResponse& news, size_t news_bytes) {
  if (packing_ && packing_->bytes + news_bytes > 2 * kParcelBytes) dispatch();
  packing().response->MergeFrom(news);
  packing_->bytes += news_bytes;
  acks_settled_ = news.acks_settled();
  dispatch();
}

void Outbox::note_written() {
  Counters& counters = workshop_.context.counters;
  const Instant now = instant_now();
  const Leaving& left = leaving_.front();
  counters.stages.delivering.waited(now - left.since, left.deliveries);
  for (const Instant arrived : left.arrivals) counters.delivery.add(now - arrived);
  leaving_.pop_front();
}

Outbox::Parcel& Outbox::packing() {
  if (!packing_) packing_ = std::make_shared<Parcel>();
  return *packing_;
}

void Outbox::dispatch() {
  const std::shared_ptr<Parcel> parcel = closed_.emplace_back(std::move(packing_));
  parcel->response->set_acks_settled(acks_settled_);
  pass_.spend(kParcelCost + parcel->bytes);
  parcel->ready = parcel->to_open.empty();
  if (parcel->ready) return;

  const auto countdown = std::make_shared<Countdown>(
      parcel->to_open.size(),
      [parcel, post = make_poster_()] { post([parcel] { parcel->ready = true; }); });
  std::vector<Batcher<Counted<OpeningJob>>::Costed> items;
  items.reserve(parcel->to_open.size());
  for (const auto& [posted, delivery] : parcel->to_open) {
    const v1::Header& header = std::get<Cover>(posted.mail->content).header;
    items.push_back({{{&tenant_, posted.device.get(), &header, delivery}, countdown},
                     engine_cost(posted.bytes())});
  }
  workshop_.openings.add(tenant_.share(), pass_, std::move(items));
}

}  // namespace smgate::gateway
