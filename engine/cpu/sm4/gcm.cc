#include "engine/cpu/sm4/gcm.h"

#include <algorithm>
#include <cstring>

#include "engine/cpu/declassify.h"
#include "engine/cpu/scratch.h"
#include "engine/cpu/wipe_stack.h"
#include "engine/cpu/xor_bytes.h"

namespace smgate::engine::cpu::sm4 {
namespace {

/// The 32-bit counter starts at 2 and must not wrap.
constexpr uint32_t kFirstCounter = 2;
constexpr uint64_t kMaxTextSize = ((uint64_t{1} << 32) - kFirstCounter) * kBlockSize;

/// The most stack that `process` and the kernels use.
constexpr size_t kStack = 24 << 10;

enum class Direction { kSeal, kOpen };

void fail(GcmJob& job, Outcome outcome) {
  std::ranges::fill(job.output, 0);
  job.outcome = outcome;
}

/// Gathers up to a group of jobs and runs them together.
///
/// Most of a message is cut into strips, a whole vector of its blocks each. What is left is too
/// short to fill a vector: the key schedule, the hash key, the tag's mask and the tail. Those run
/// across the group, with a key to a lane.
class Batch {
 public:
  Batch(const Core& core, Direction direction)
      : core_(core), direction_(direction), strip_size_(core.lanes * kBlockSize) {
    std::memset(&group_, 0, offsetof(Group, round_keys));
  }

  void add(GcmJob& job) {
    const bool sealing = direction_ == Direction::kSeal;
    const size_t size = sealing ? job.input.size() : job.output.size();
    const size_t sealed_size = sealing ? job.output.size() : job.input.size();
    if (job.nonce.size() != kGcmNonceSize || size > kMaxTextSize ||
        sealed_size != size + kGcmTagSize) {
      return fail(job, Outcome::kBadLength);
    }
    const size_t column = messages_.size();
    const size_t tail_size = size & (strip_size_ - 1);
    const Message& message = messages_.push({&job, size - tail_size, tail_size});
    for (size_t i = 0; i < 4; ++i)
      group_.keys[i][column] = load<uint32_t>(&job.key->expose()[4 * i]);
    for (size_t i = 0; i < 3; ++i) group_.nonces[i][column] = load<uint32_t>(&job.nonce[4 * i]);
    group_.tail_counters[column] = counter_at(message.tail);
    job.outcome = Outcome::kOk;
    if (messages_.full()) run();
  }

  void run() {
    if (messages_.size() == 0) return;
    core_.expand_keys(group_, messages_.size());
    const size_t tail_slots = best_tail_slots();
    encrypt_slots(kTailSlot + tail_slots);
    if (direction_ == Direction::kOpen) check_tags();
    apply_key_streams(tail_slots * kBlockSize);
    if (direction_ == Direction::kSeal) append_tags();
    messages_.clear();
  }

 private:
  struct Message {
    GcmJob* job;
    size_t tail;  // Where the whole strips end.
    size_t tail_size;

    size_t size() const { return tail + tail_size; }
  };

  static uint32_t counter_at(size_t offset) {
    return static_cast<uint32_t>(kFirstCounter + offset / kBlockSize);
  }

  /// A slot costs a vector for every `lanes` messages, whether they need it or not. A tail that is
  /// longer than the slots costs a strip of its own.
  size_t best_tail_slots() {
    uint8_t tails_of_blocks[kMaxLanes + 1]{};
    for (const Message& message : messages_.items()) {
      ++tails_of_blocks[(message.tail_size + kBlockSize - 1) / kBlockSize];
    }
    const size_t vectors = (messages_.size() + core_.lanes - 1) / core_.lanes;
    size_t best = 0;
    size_t best_cost = SIZE_MAX;
    for (size_t slots = 0, longer = messages_.size(); slots <= core_.lanes; ++slots) {
      longer -= tails_of_blocks[slots];
      if (const size_t cost = slots * vectors + longer; cost < best_cost) {
        best = slots;
        best_cost = cost;
      }
    }
    return best;
  }

  void encrypt_slots(size_t slots) {
    Scratch<Slice, 2 * kGroupSize> slices;  // (2 + lanes) * kGroupSize / lanes at most.
    for (uint32_t slot = 0; slot < slots; ++slot) {
      for (uint32_t column = 0; column < messages_.size(); column += core_.lanes) {
        slices.push({column, slot});
      }
    }
    core_.encrypt_slices(group_, slices.items().data(), slices.size());
  }

  uint8_t* tail_stream(size_t column) { return group_.slots[column] + kTailSlot * kBlockSize; }

  /// The slots already hold the first `slot_bytes` of each tail's key stream.
  void apply_key_streams(size_t slot_bytes) {
    static constexpr uint8_t kZeros[kMaxLanes * kBlockSize]{};
    Scratch<Strip, 48> strips;  // A multiple of what any core keeps in flight.
    const auto flush = [&] {
      core_.encrypt_strips(group_, strips.items().data(), strips.size());
      strips.clear();
    };
    const auto add_strip = [&](const Strip& strip) {
      strips.push(strip);
      if (strips.full()) flush();
    };
    for (uint32_t column = 0; column < messages_.size(); ++column) {
      const auto [job, tail, tail_size] = messages_[column];
      if (job->outcome != Outcome::kOk) continue;
      for (size_t at = 0; at < tail; at += strip_size_) {
        add_strip({column, counter_at(at), job->input.data() + at, job->output.data() + at});
      }
      if (tail_size > slot_bytes)
        add_strip({column, counter_at(tail), kZeros, tail_stream(column)});
    }
    flush();

    for (size_t column = 0; column < messages_.size(); ++column) {
      const auto [job, tail, tail_size] = messages_[column];
      if (job->outcome != Outcome::kOk) continue;
      xor_bytes(job->input.data() + tail, tail_stream(column), tail_size,
                job->output.data() + tail);
    }
  }

  /// Writes the tag of each message to `destination(column)`.
  template <class Destination>
  void make_tags(Destination destination) {
    Scratch<TagTask, kGroupSize> tasks;
    for (size_t column = 0; column < messages_.size(); ++column) {
      const GcmJob& job = *messages_[column].job;
      tasks.push({
          .slots = group_.slots[column],
          .same_key = column != 0 && job.key == messages_[column - 1].job->key,
          .associated = job.associated_data.data(),
          .associated_size = job.associated_data.size(),
          .ciphertext = direction_ == Direction::kSeal ? job.output.data() : job.input.data(),
          .ciphertext_size = messages_[column].size(),
          .tag = destination(column),
      });
    }
    core_.make_tags(tasks.items().data(), tasks.size());
  }

  void append_tags() {
    make_tags(
        [&](size_t column) { return messages_[column].job->output.last(kGcmTagSize).data(); });
  }

  void check_tags() {
    uint8_t tags[kGroupSize][kGcmTagSize];
    make_tags([&](size_t column) { return tags[column]; });
    for (size_t column = 0; column < messages_.size(); ++column) {
      GcmJob& job = *messages_[column].job;
      const auto difference =
          as<uint64_t>(load<U32x4>(tags[column]) ^ load<U32x4>(job.input.last(kGcmTagSize).data()));
      if (declassify((difference[0] | difference[1]) != 0)) fail(job, Outcome::kRejected);
    }
  }

  Group group_;
  const Core& core_;
  Direction direction_;
  size_t strip_size_;
  Scratch<Message, kGroupSize> messages_;
};

[[gnu::noinline]] void process(const Core& core, Direction direction, std::span<GcmJob> jobs) {
  Batch batch(core, direction);
  for (GcmJob& job : jobs) batch.add(job);
  batch.run();
}

}  // namespace

void seal(const Core& core, std::span<GcmJob> jobs) {
  process(core, Direction::kSeal, jobs);
  wipe_stack(kStack);
}

void open(const Core& core, std::span<GcmJob> jobs) {
  process(core, Direction::kOpen, jobs);
  wipe_stack(kStack);
}

}  // namespace smgate::engine::cpu::sm4
