// The KDF and C3 of SM2 encryption (GB/T 32918.4, 5.4.3, 6.1 and 7.1).

#include <algorithm>

#include "engine/cpu/scratch.h"
#include "engine/cpu/sm3/sm3.h"
#include "engine/cpu/xor_bytes.h"

namespace smgate::engine::cpu::sm3 {
namespace {

constexpr size_t kGroup = kMaxLanes;

/// Gathers single counters, of any messages, until they fill the lanes.
class LooseCounters {
 public:
  explicit LooseCounters(const Core& core) : core_(core) {}

  /// Queues the key stream of bytes `from`, a multiple of the digest size, to `to`.
  void add(PayloadJob& job, const Digest& prefix, size_t from, size_t to) {
    for (size_t offset = from; offset < to; offset += kDigestSize) {
      const auto counter = static_cast<uint32_t>(offset / kDigestSize + 1);
      const Target& target = targets_.push({&job, offset, __builtin_bswap32(counter)});
      const ByteView bytes(reinterpret_cast<const uint8_t*>(&target.counter), sizeof counter);
      hashes_.push({{bytes}, prefix});
      if (hashes_.full()) flush();
    }
  }

  void flush() {
    finish(core_, hashes_.items(), kBlockSize);
    for (size_t i = 0; i < hashes_.size(); ++i) apply(targets_[i], hashes_[i].digest);
    hashes_.clear();
    targets_.clear();
  }

 private:
  struct Target {
    PayloadJob* job;
    size_t offset;
    uint32_t counter;  // Big-endian.
  };

  static void apply(const Target& target, const Digest& key_stream) {
    const ByteView input = target.job->input.subspan(target.offset);
    uint8_t* output = target.job->output.data() + target.offset;
    const size_t size = std::min(kDigestSize, input.size());
    xor_bytes(input.data(), key_stream.data(), size, output);
    target.job->key_stream_bits |= or_bytes(key_stream.data(), size);
  }

  const Core& core_;
  Scratch<DigestJob, kMaxLanes> hashes_;
  Scratch<Target, kMaxLanes> targets_;
};

/// The bytes of a payload that whole, aligned vectors of counters cover. Counters start at 1, so
/// the first vectors are not whole.
struct Middle {
  Middle(const Core& core, size_t size) {
    const size_t step = 2 * core.lanes * kDigestSize;
    from = std::min(step - kDigestSize, size);
    to = from + (size - from) / step * step;
  }

  bool empty() const { return from == to; }

  KeyStream key_stream(const PayloadJob& job, const Digest& prefix) const {
    return {.prefix = prefix.data(),
            .counter = static_cast<uint32_t>(from / kDigestSize + 1),
            .counters = (to - from) / kDigestSize,
            .input = job.input.data() + from,
            .output = job.output.data() + from};
  }

  size_t from;
  size_t to;
};

ByteView x_of(const PayloadJob& job) { return job.point->expose().first(32); }
ByteView y_of(const PayloadJob& job) { return job.point->expose().last(32); }

ByteView plaintext_of(const PayloadJob& job, Direction direction) {
  return direction == Direction::kEncrypt ? job.input : ByteView(job.output);
}

/// The middle's key stream and all of C3, in one pass. The hash trails the key stream by the bytes
/// before the middle, so it finds the plaintext that decryption has just written.
void apply_and_hash(const Core& core, Direction direction, PayloadJob& job, const Digest& prefix) {
  const ByteView plaintext = plaintext_of(job, direction);
  const Middle middle(core, plaintext.size());
  DigestJob c3{.digest = kInitialValue};

  uint8_t first_block[kBlockSize];
  std::ranges::copy(plaintext.first(32), std::ranges::copy(x_of(job), first_block).out);
  core.compress_one({c3.digest.data(), first_block}, 1);
  job.key_stream_bits |= core.apply_key_stream_and_hash(middle.key_stream(job, prefix),
                                                        {c3.digest.data(), plaintext.data() + 32});

  const size_t hashed = middle.to - middle.from;
  c3.message = {plaintext.subspan(32 + hashed), y_of(job)};
  finish(core, {&c3, 1}, kBlockSize + hashed);
  job.c3 = c3.digest;
}

/// Hashes x2 || y2, which starts every block of a payload's key stream, and applies all of the key
/// stream but the middle.
[[gnu::noinline]] void start_key_streams(const Core& core, std::span<PayloadJob> jobs,
                                         Digest* prefixes) {
  Scratch<Lane, kGroup> lanes;
  for (size_t i = 0; i < jobs.size(); ++i) {
    prefixes[i] = kInitialValue;
    lanes.push({prefixes[i].data(), jobs[i].point->expose().data()});
  }
  compress_each(core, lanes.items());

  LooseCounters loose(core);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Middle middle(core, jobs[i].input.size());
    jobs[i].key_stream_bits = 0;
    loose.add(jobs[i], prefixes[i], 0, middle.from);
    loose.add(jobs[i], prefixes[i], middle.to, jobs[i].input.size());
  }
  loose.flush();
}

/// Applies the middles and hashes C3: in a lane for each payload if that fills enough lanes.
[[gnu::noinline]] void finish_payloads(const Core& core, Direction direction,
                                       std::span<PayloadJob> jobs, const Digest* prefixes) {
  size_t total = 0;
  for (const PayloadJob& job : jobs) total += job.input.size();

  Scratch<DigestJob, kGroup> hashes;
  Scratch<PayloadJob*, kGroup> owners;
  for (size_t i = 0; i < jobs.size(); ++i) {
    PayloadJob& job = jobs[i];
    if (const Middle middle(core, job.input.size()); !middle.empty()) {
      const bool outlasts_the_rest = job.input.size() * core.min_lanes >= total;
      if (outlasts_the_rest && core.apply_key_stream_and_hash != nullptr) {
        apply_and_hash(core, direction, job, prefixes[i]);
        continue;
      }
      job.key_stream_bits |= core.apply_key_stream(middle.key_stream(job, prefixes[i]));
    }
    hashes.push({{x_of(job), plaintext_of(job, direction), y_of(job)}});
    owners.push(&job);
  }
  finish(core, hashes.items(), 0);
  for (size_t i = 0; i < hashes.size(); ++i) owners[i]->c3 = hashes[i].digest;
}

}  // namespace

void process_payloads(const Core& core, Direction direction, std::span<PayloadJob> jobs) {
  in_groups(jobs, kGroup, [&](std::span<PayloadJob> group) {
    Digest prefixes[kGroup];
    start_key_streams(core, group, prefixes);
    finish_payloads(core, direction, group, prefixes);
  });
}

}  // namespace smgate::engine::cpu::sm3
