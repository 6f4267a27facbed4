#pragma once

#include <gtest/gtest.h>
#include <openssl/evp.h>

#include <deque>
#include <fstream>
#include <thread>

#include "base/file.h"
#include "engine/check/sampler.h"
#include "engine/gpu/discovery.h"
#include "tests/support/eventually.h"
#include "tests/support/results.h"
#include "tests/support/scratch_dir.h"

namespace smgate::test {

/// A folder with its own copy of the host test runtime. runtime/runtime.cc lists the faults.
class HostRuntime {
 public:
  HostRuntime() { std::filesystem::copy_file(built("smgate-gpu-host.so"), plugin()); }

  static std::filesystem::path built(const std::string& library) {
    return engine::gpu::program_folder() / "engine/gpu" / library;
  }

  const std::filesystem::path& folder() const { return scratch_.path(); }
  std::filesystem::path plugin() const { return folder() / "smgate-gpu-host.so"; }

  void inject(const std::string& fault) const { write("fault", fault); }
  void heal() const { inject(""); }
  void record_copies() const { write("copied", ""); }
  Bytes copied() const { return must(read_file(folder() / "copied")); }
  void record_launches() const { write("launched", ""); }
  /// The blocks and the threads of each.
  std::vector<std::pair<uint32_t, uint32_t>> launches() const {
    std::vector<std::pair<uint32_t, uint32_t>> all;
    std::ifstream file(folder() / "launched");
    for (uint32_t blocks = 0, threads = 0; file >> blocks >> threads;) {
      all.emplace_back(blocks, threads);
    }
    return all;
  }

 private:
  void write(const std::string& name, const std::string& text) const {
    must(write_private_file(folder() / name, text, IfExists::kReplace));
  }

  ScratchDir scratch_;
};

/// Jobs in random pieces, with OpenSSL's digests. Every third has one bit wrong.
class IntegrityCases {
 public:
  explicit IntegrityCases(const std::vector<size_t>& sizes) {
    engine::check::Sampler sampler(sizes.size());
    for (const size_t size : sizes) {
      Bytes& message = messages_.emplace_back(sampler.bytes(size));
      const bool damaged = is_damaged(jobs.size());
      engine::IntegrityJob job{sampler.cut(message), {}, damaged};
      EXPECT_EQ(EVP_Digest(message.data(), size, job.expected.data(), nullptr, EVP_sm3(), nullptr),
                1);
      if (damaged) {
        const bool in_message = size != 0 && sampler.below(2) == 0;
        const MutableByteView victim = in_message ? writable(message) : job.expected;
        victim[sampler.below(victim.size())] ^= 1 << sampler.below(8);
      }
      jobs.push_back(job);
    }
  }

  /// Then turns each verdict to the wrong one, so that the jobs can be used again.
  testing::AssertionResult have_the_right_verdicts() {
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (jobs[i].intact == is_damaged(i)) {
        return testing::AssertionFailure()
               << "job " << i << ", of " << messages_[i].size() << " bytes";
      }
      jobs[i].intact = is_damaged(i);
    }
    return testing::AssertionSuccess();
  }

  std::vector<engine::IntegrityJob> jobs;

 private:
  static bool is_damaged(size_t job) { return job % 3 == 2; }

  std::deque<Bytes> messages_;
};

inline std::vector<size_t> mixed_sizes(size_t count, size_t limit) {
  engine::check::Sampler sampler(limit);
  std::vector<size_t> sizes(count);
  for (size_t& size : sizes) size = sampler.length(limit);
  return sizes;
}

inline testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is not in: " << text;
}

}  // namespace smgate::test
