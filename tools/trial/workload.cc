#include "tools/trial/workload.h"

#include <deque>
#include <random>

#include "base/byte_io.h"
#include "envelope/header.h"
#include "envelope/open.h"

namespace smgate::tools {
namespace {

Bytes id_of(size_t number) { return ByteWriter().u64(0).u64(number).take(); }

/// Different for each message, and made again when it is needed for comparing.
Bytes content_of(size_t number, size_t size) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  Bytes content(size, '\0');
  for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
    const uint64_t word = ((number + 1) * kGoldenRatio + offset) * kGoldenRatio;
    std::memcpy(&content[offset], &word, std::min(sizeof(word), size - offset));
  }
  return content;
}

template <class Item>
const Item& pick(const std::vector<Item>& items, std::mt19937_64& random) {
  return items[random() % items.size()];
}

void address_to_user(Parcel& parcel, const LoadTenant& tenant, std::mt19937_64& random) {
  parcel.sender = pick(tenant.senders, random);
  size_t recipient = parcel.sender;
  while (recipient == parcel.sender) recipient = pick(tenant.recipients, random);
  parcel.legs.push_back({recipient});
}

void address_to_group(Parcel& parcel, const LoadTenant& tenant, std::mt19937_64& random) {
  parcel.group = &pick(tenant.groups, random);
  do {
    parcel.sender = pick(parcel.group->members, random);
  } while (!std::ranges::binary_search(tenant.senders, parcel.sender));
  parcel.legs.reserve(parcel.group->members.size() - 1);
  for (const size_t member : parcel.group->members) {
    if (member != parcel.sender) parcel.legs.push_back({member});
  }
}

v1::Header header_of(const Parcel& parcel, const Population& population, Time now) {
  const LoadUser& from = population.users[parcel.sender];
  v1::Header header;
  header.set_tenant(from.identity.tenant);
  *header.mutable_sender() = from.recipient.address;
  header.set_signing_key_version(from.identity.key_version);
  if (parcel.group != nullptr) {
    header.set_group(parcel.group->id);
  } else {
    header.set_user(population.users[parcel.legs.front().recipient].identity.address.user);
  }
  header.set_message_id(id_of(parcel.number));
  header.set_sent_at_ms(to_unix_ms(now));
  header.set_expires_at_ms(to_unix_ms(now + std::chrono::days(1)));
  header.set_receipt_wanted(true);
  return header;
}

/// The envelopes that came for devices with their own keys, opened, in the order of the legs.
struct Openings {
  std::deque<Result<v1::Header>> headers;
  std::vector<envelope::OpenJob> jobs;

  Openings(const engine::Engine& engine, const Population& population,
           std::span<const Parcel> parcels) {
    for (const Parcel& parcel : parcels) {
      for (const Leg& leg : parcel.legs) {
        if (!leg.delivery.has_envelope()) continue;
        const v1::Envelope& envelope = leg.delivery.envelope();
        const auto& header = headers.emplace_back(envelope::parse_header(envelope.header()));
        const LoadUser& reader = population.users[leg.recipient];
        jobs.push_back({&envelope, header ? &*header : &v1::Header::default_instance(),
                        &population.users[parcel.sender].identity.signing.public_key,
                        reader.identity.tenant, &reader.recipient.address,
                        &reader.identity.encryption.private_key});
      }
    }
    envelope::open(engine, jobs);
  }
};

}  // namespace

size_t number_of_parcel(ByteView message_id) {
  ByteReader reader(message_id);
  const uint64_t high = reader.u64();
  const uint64_t number = reader.u64();
  return high == 0 && reader.finished() ? number : SIZE_MAX;
}

std::vector<Parcel> Workload::address(size_t first, size_t count,
                                      std::optional<size_t> tenant) const {
  std::mt19937_64 random(first + tenant.value_or(0));
  const auto address_one = options_.group_size > 0 ? address_to_group : address_to_user;
  std::vector<Parcel> parcels(count);
  for (size_t i = 0; i < count; ++i) {
    parcels[i].number = first + i;
    address_one(parcels[i], population_.tenants[tenant.value_or(i % options_.tenants)], random);
  }
  return parcels;
}

void Workload::seal(std::span<Parcel> parcels) const {
  const Time now = system_time();
  std::vector<Bytes> contents(parcels.size());
  std::vector<std::vector<envelope::Recipient>> recipients(parcels.size());
  std::vector<envelope::SealJob> jobs(parcels.size());
  for (size_t i = 0; i < parcels.size(); ++i) {
    const sdk::Identity& from = population_.users[parcels[i].sender].identity;
    envelope::SealJob& job = jobs[i];
    job.header = header_of(parcels[i], population_, now);
    job.message = contents[i] = content_of(parcels[i].number, options_.size);
    job.signing_key = &from.signing;
    job.receipt_key = &from.receipt_key;
    for (Leg& leg : parcels[i].legs) {
      const auto& to = recipients[i].emplace_back(population_.users[leg.recipient].recipient);
      leg.receipt = envelope::expected_receipt(engine_, from.receipt_key, job.header.sender(),
                                               job.header.message_id(), to.address);
    }
    job.recipients = recipients[i];
  }
  envelope::seal(engine_, jobs);
  for (size_t i = 0; i < parcels.size(); ++i) {
    *parcels[i].submission.mutable_envelope() = std::move(jobs[i].envelope);
  }
}

Tally Workload::check(std::span<const Parcel> parcels) const {
  const Openings openings(engine_, population_, parcels);
  auto job = openings.jobs.begin();
  Tally tally;
  for (const Parcel& parcel : parcels) {
    const Bytes content = content_of(parcel.number, options_.size);
    const auto is_right = [&](const v1::Header& header, const Bytes& message) {
      const v1::Address& sender = population_.users[parcel.sender].recipient.address;
      return envelope::same_address(header.sender(), sender) && message == content;
    };
    size_t right_legs = 0;
    for (const Leg& leg : parcel.legs) {
      if (!leg.delivery.has_position()) continue;
      bool right = false;
      if (leg.delivery.has_envelope()) {
        right = job->status && is_right(*job->header, job->message);
        ++job;
      } else {
        right = is_right(leg.delivery.opened().header(), leg.delivery.opened().plaintext());
      }
      ++(right ? right_legs : tally.wrong);
      tally.latencies_ms.push_back(1000 * seconds_between(parcel.sent_at, leg.delivered_at));
    }
    if (parcel.accepted) ++tally.sent;
    if (right_legs == parcel.legs.size()) ++tally.delivered;
    if (std::ranges::all_of(parcel.legs, &Leg::answered)) ++tally.receipts;
  }
  return tally;
}

}  // namespace smgate::tools
