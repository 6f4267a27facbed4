#pragma once

// The steps that SM2's operations have in common.

#include <span>

#include "engine/cpu/declassify.h"
#include "engine/cpu/scratch.h"
#include "engine/cpu/sm2/curve.h"
#include "engine/cpu/sm2/workspace.h"
#include "engine/cpu/wipe_stack.h"

namespace smgate::engine::cpu::sm2 {

/// A signing key stays below this, because signing divides by d + 1.
inline constexpr U256 kNMinusOne{kN[0] - 1, kN[1], kN[2], kN[3]};

/// Whether `scalar` is in [1, limit). The answer is public: it becomes a job's outcome, or
/// discards a random draw that is then never used.
inline bool is_in_range(const U256& scalar, const U256& limit) {
  return declassify((~is_zero(scalar) & is_less(scalar, limit) & 1) != 0);
}

/// Gives each item a `term.scalar` that is uniform in [1, limit).
void draw_scalars(std::span<Multiplication> items, const U256& limit);

/// Writes the result as x || y, 64 bytes.
inline void store_coordinates(const Multiplication& item, uint8_t* bytes) {
  store_big_endian(item.x, bytes);
  store_big_endian(item.y, bytes + 32);
}

/// Writes the result as 04 || x || y, 65 bytes.
inline void encode_point(const Multiplication& item, uint8_t* bytes) {
  bytes[0] = 4;
  store_coordinates(item, bytes + 1);
}

/// The jobs that passed their checks, each with the multiplication that it needs. Only these reach
/// the kernels, so a bad job cannot disturb a lane or a shared inversion.
template <class Job>
class Admitted {
 public:
  explicit Admitted(size_t capacity) : jobs_(capacity), items_(capacity) {}

  Multiplication& add(Job& job) {
    jobs_[size_] = &job;
    return items_[size_++];
  }

  /// Calls `finish(job, i)` for each job, and keeps those for which it returns false.
  template <class Finish>
  void remove_finished(Finish finish) {
    size_t kept = 0;
    for (size_t i = 0; i < size_; ++i) {
      if (finish(*jobs_[i], i)) continue;
      jobs_[kept] = jobs_[i];
      items_[kept++] = items_[i];
    }
    size_ = kept;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<Job*> jobs() const { return jobs_.first(size_); }
  std::span<Multiplication> items() const { return items_.first(size_); }

 private:
  Workspace<Job*, Secrecy::kPublic> jobs_;
  Workspace<Multiplication> items_;
  size_t size_ = 0;
};

/// Enough jobs to make a shared inversion's cost vanish, and few enough to stay in the cache.
inline constexpr size_t kChunkSize = 128;

/// Calls `run` on one chunk of `jobs` after another, in a frame below the caller's.
template <class Job, class Run>
[[gnu::noinline]] void in_chunks(std::span<Job> jobs, Run run) {
  in_groups(jobs, kChunkSize, run);
}

/// As `in_chunks`, and then wipes the stack that it used. The hash kernels wipe their own.
template <class Job, class Run>
void in_secret_chunks(const Curve& curve, std::span<Job> jobs, Run run) {
  in_chunks(jobs, run);
  wipe_stack(curve.stack_bytes(jobs.size()));
}

}  // namespace smgate::engine::cpu::sm2
