#include "tools/trial/workload.h"

#include <atomic>
#include <random>

#include "base/byte_io.h"
#include "envelope/header.h"
#include "envelope/open.h"
#include "tools/io/progress.h"

namespace smgate::tools {
namespace {

constexpr uint32_t kKeyVersion = 1;

Bytes id_of(size_t index) { return ByteWriter().u64(0).u64(index).take(); }

/// Different for each message, and made again when it is needed for comparing.
Bytes content_of(size_t index, size_t size) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  Bytes content(size, '\0');
  for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
    const uint64_t word = ((index + 1) * kGoldenRatio + offset) * kGoldenRatio;
    std::memcpy(&content[offset], &word, std::min(sizeof(word), size - offset));
  }
  return content;
}

/// Shares the indices below `count` among all the cores, in batches that suit the engine.
void in_parallel(const char* label, size_t count, size_t item_bytes,
                 const std::function<void(size_t begin, size_t end)>& work) {
  const size_t batch = std::clamp<size_t>((size_t{4} << 20) / (item_bytes + 1), 1, 256);
  Progress progress(label, count);
  std::atomic<size_t> next = 0;
  const auto take_batches = [&](Progress* shown) {
    for (size_t begin = next.fetch_add(batch); begin < count; begin = next.fetch_add(batch)) {
      work(begin, std::min(count, begin + batch));
      if (shown != nullptr) shown->update(begin);
    }
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < std::thread::hardware_concurrency())
    others.emplace_back(take_batches, nullptr);
  take_batches(&progress);
}

/// With gateway custody, the first half of a tenant's users send and the rest receive.
Status add_users(const engine::Engine& engine, Workload& workload, size_t count, bool held) {
  const v1::Credential& backend = workload.backends.back();
  std::vector<engine::KeyPair> keys(2 * count);
  engine.generate_keys(keys);
  const size_t first = workload.users.size();
  std::vector<v1::UserSpec> specs;
  for (size_t i = 0; i < count; ++i) {
    const LoadUser& user =
        workload.users.emplace_back(LoadUser{.tenant = workload.backends.size() - 1,
                                             .held = held && i >= count / 2,
                                             .identity = {backend.tenant(),
                                                          {"user-" + std::to_string(i), "main"},
                                                          keys[2 * i],
                                                          keys[2 * i + 1],
                                                          envelope::ReceiptKey::random()}});
    v1::DeviceSpec& device = *specs.emplace_back(user.identity.registration()).mutable_devices(0);
    if (user.held) {
      device.set_custody(v1::CUSTODY_GATEWAY);
      device.clear_signing_key();
      device.clear_encryption_key();
    }
  }
  const auto results = sdk::Directory(sdk::Connection(backend, kTrialConnection)).put_users(specs);
  for (size_t i = 0; i < count; ++i) {
    SMGATE_TRY(results[i]);
    const v1::Device& device = results[i]->devices(0);
    workload.users[first + i].recipient = {
        envelope::make_address(results[i]->id(), device.name()), kKeyVersion,
        engine::PublicKey::from(device.encryption_keys(0).key()).value_or(engine::PublicKey{})};
  }
  return {};
}

/// Each message goes from a random user to a random other user of the same tenant.
void address_parcels(Workload& workload, const LoadOptions& options) {
  std::vector<std::vector<size_t>> senders(options.tenants);
  std::vector<std::vector<size_t>> recipients(options.tenants);
  for (size_t i = 0; i < workload.users.size(); ++i) {
    const LoadUser& user = workload.users[i];
    if (!user.held) senders[user.tenant].push_back(i);
    if (user.held == options.held()) recipients[user.tenant].push_back(i);
  }
  std::mt19937_64 random(options.messages);
  const auto pick = [&](const std::vector<size_t>& users) {
    return users[random() % users.size()];
  };
  workload.parcels.resize(options.messages);
  for (size_t i = 0; i < options.messages; ++i) {
    Parcel& parcel = workload.parcels[i];
    parcel.sender = pick(senders[i % options.tenants]);
    do {
      parcel.recipient = pick(recipients[i % options.tenants]);
    } while (parcel.recipient == parcel.sender);
  }
}

/// An envelope that cannot be sealed stays empty, and so is counted when the gateway refuses it.
void seal_parcels(const engine::Engine& engine, Workload& workload, size_t size, size_t begin,
                  size_t end) {
  const Time now = system_time();
  std::vector<Bytes> contents(end - begin);
  std::vector<envelope::SealJob> jobs(end - begin);
  for (size_t i = begin; i < end; ++i) {
    Parcel& parcel = workload.parcels[i];
    const LoadUser& from = workload.users[parcel.sender];
    const envelope::Recipient& to = workload.users[parcel.recipient].recipient;
    envelope::SealJob& job = jobs[i - begin];
    job.header.set_tenant(from.identity.tenant);
    *job.header.mutable_sender() = from.recipient.address;
    job.header.set_signing_key_version(kKeyVersion);
    job.header.set_user(to.address.user());
    job.header.set_message_id(id_of(i));
    job.header.set_sent_at_ms(to_unix_ms(now));
    job.header.set_expires_at_ms(to_unix_ms(now + std::chrono::days(1)));
    job.header.set_receipt_wanted(true);
    job.message = contents[i - begin] = content_of(i, size);
    job.signing_key = &from.identity.signing;
    job.receipt_key = &from.identity.receipt_key;
    job.recipients = {&to, 1};
    parcel.receipt = envelope::expected_receipt(engine, *job.receipt_key, job.header.sender(),
                                                job.header.message_id(), to.address);
  }
  envelope::seal(engine, jobs);
  for (size_t i = begin; i < end; ++i) {
    *workload.parcels[i].submission.mutable_envelope() = std::move(jobs[i - begin].envelope);
  }
}

Tally check_parcels(const engine::Engine& engine, const Workload& workload, size_t size,
                    size_t begin, size_t end) {
  Tally tally;
  const auto judge = [&](size_t index, const v1::Header& header, const Bytes& message) {
    const Parcel& parcel = workload.parcels[index];
    const bool right =
        envelope::same_address(header.sender(), workload.users[parcel.sender].recipient.address) &&
        message == content_of(index, size);
    ++(right ? tally.delivered : tally.wrong);
    if (right)
      tally.latencies_ms.push_back(1000 * seconds_between(parcel.sent_at, parcel.delivered_at));
  };

  std::vector<v1::Header> headers(end - begin);
  std::vector<envelope::OpenJob> jobs;
  for (size_t i = begin; i < end; ++i) {
    const Parcel& parcel = workload.parcels[i];
    const LoadUser& reader = workload.users[parcel.recipient];
    if (parcel.accepted) ++tally.sent;
    if (parcel.answered) ++tally.receipts;
    if (parcel.delivery.has_opened()) {
      judge(i, parcel.delivery.opened().header(), parcel.delivery.opened().plaintext());
    } else if (parcel.delivery.has_envelope()) {
      Result<v1::Header> header = envelope::parse_header(parcel.delivery.envelope().header());
      if (!header) {
        ++tally.wrong;
        continue;
      }
      headers[i - begin] = *std::move(header);
      jobs.push_back({&parcel.delivery.envelope(), &headers[i - begin],
                      &workload.users[parcel.sender].identity.signing.public_key,
                      reader.identity.tenant, &reader.recipient.address,
                      &reader.identity.encryption.private_key});
    }
  }
  envelope::open(engine, jobs);
  for (const envelope::OpenJob& job : jobs) {
    if (job.status) {
      judge(index_of(job.header->message_id()), *job.header, job.message);
    } else {
      ++tally.wrong;
    }
  }
  return tally;
}

}  // namespace

size_t index_of(ByteView message_id) {
  ByteReader reader(message_id);
  const uint64_t high = reader.u64();
  const uint64_t index = reader.u64();
  return high == 0 && reader.finished() ? index : SIZE_MAX;
}

Result<Workload> prepare_workload(const engine::Engine& engine, const TestBed& bed,
                                  const LoadOptions& options) {
  Workload workload;
  {
    Progress progress("Adding users", options.users);
    for (size_t tenant = 0; tenant < options.tenants; ++tenant) {
      SMGATE_ASSIGN(workload.backends.emplace_back(),
                    bed.add_tenant("load-" + std::to_string(tenant)));
      const size_t count = (options.users + tenant) / options.tenants;
      SMGATE_TRY(add_users(engine, workload, count, options.held()));
      progress.update(workload.users.size());
    }
  }
  address_parcels(workload, options);
  in_parallel("Sealing", options.messages, options.size, [&](size_t begin, size_t end) {
    seal_parcels(engine, workload, options.size, begin, end);
  });
  return workload;
}

Tally check_workload(const engine::Engine& engine, const Workload& workload, size_t message_size) {
  std::mutex mutex;
  Tally total;
  in_parallel("Comparing", workload.parcels.size(), message_size, [&](size_t begin, size_t end) {
    const Tally tally = check_parcels(engine, workload, message_size, begin, end);
    const std::scoped_lock lock(mutex);
    total += tally;
  });
  return total;
}

}  // namespace smgate::tools
