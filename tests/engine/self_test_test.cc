// The start-up tests must notice a fault in any one kernel.

#include "engine/cpu/self_test.h"

#include <gtest/gtest.h>

#include "engine/cpu/dispatch.h"
#include "tests/support/results.h"

namespace smgate::engine::cpu {
namespace {

using test::failed_with;
using test::succeeded;

// The kernels under test, where the broken ones can reach them.
Features features = 0;
const sm3::Core& sound_sm3() { return sm3_core_for(features); }
const sm4::Core& sound_sm4() { return sm4_core_for(features); }

template <class Core, class Kernel>
void expect_caught(Core core, Kernel Core::* kernel, std::type_identity_t<Kernel> broken) {
  SCOPED_TRACE(core.name);
  ASSERT_TRUE(succeeded(self_test(core)));
  core.*kernel = broken;
  EXPECT_TRUE(failed_with(self_test(core), kSelfTestFailed));
}

TEST(SelfTest, CatchesOneWrongBitFromAnySm3Kernel) {
  using sm3::Core, sm3::KeyStream, sm3::Lane;
  for (const Isa isa : supported_isas()) {
    features = features_of(isa);
    const Core& core = sound_sm3();
    expect_caught(core, &Core::compress_one, [](Lane lane, size_t count) {
      sound_sm3().compress_one(lane, count);
      lane.state[31] ^= 1;
    });
    expect_caught(core, &Core::apply_key_stream, [](const KeyStream& stream) {
      const uint32_t bits = sound_sm3().apply_key_stream(stream);
      stream.output[5] ^= 1;
      return bits;
    });
    if (core.lanes == 1) continue;  // The scalar path takes one message at a time.
    expect_caught(core, &Core::compress_vector, [](const Lane* lanes, size_t count) {
      sound_sm3().compress_vector(lanes, count);
      lanes[sound_sm3().lanes - 1].state[0] ^= 1;
    });
    expect_caught(core, &Core::compress_two_vectors, [](const Lane* lanes, size_t count) {
      sound_sm3().compress_two_vectors(lanes, count);
      lanes[2 * sound_sm3().lanes - 1].state[0] ^= 1;
    });
    if (core.apply_key_stream_and_hash == nullptr) continue;
    expect_caught(core, &Core::apply_key_stream_and_hash, [](const KeyStream& stream, Lane hash) {
      const uint32_t bits = sound_sm3().apply_key_stream_and_hash(stream, hash);
      hash.state[0] ^= 1;
      return bits;
    });
  }
}

TEST(SelfTest, CatchesOneWrongBitFromAnySm4Kernel) {
  using sm4::Core, sm4::Group;
  for (const Isa isa : supported_isas()) {
    features = features_of(isa);
    const Core& core = sound_sm4();
    expect_caught(core, &Core::expand_keys, [](Group& group, size_t messages) {
      sound_sm4().expand_keys(group, messages);
      group.round_keys[31][messages - 1] ^= 1;
    });
    expect_caught(core, &Core::encrypt_slices,
                  [](Group& group, const sm4::Slice* slices, size_t count) {
                    sound_sm4().encrypt_slices(group, slices, count);
                    group.slots[0][sm4::kTailSlot * sm4::kBlockSize] ^= 1;
                  });
    expect_caught(core, &Core::encrypt_strips,
                  [](Group& group, const sm4::Strip* strips, size_t count) {
                    sound_sm4().encrypt_strips(group, strips, count);
                    if (count != 0) strips[count - 1].output[0] ^= 1;
                  });
    expect_caught(core, &Core::make_tags, [](const sm4::TagTask* tasks, size_t count) {
      sound_sm4().make_tags(tasks, count);
      tasks[count - 1].tag[15] ^= 1;
    });
  }
}

TEST(SelfTest, CatchesAnSm2ThatAgreesOnlyWithItself) {
  features = usable_features();
  HashKernels wrong_digest = hash_kernels_for(features);
  wrong_digest.digest = [](std::span<DigestJob> jobs) {
    hash_kernels_for(features).digest(jobs);
    for (DigestJob& job : jobs) job.digest[0] ^= 1;
  };
  const Status status = self_test(Sm2(features, wrong_digest, 0));
  ASSERT_TRUE(failed_with(status, kSelfTestFailed));
  EXPECT_TRUE(status.error().message.starts_with("SM2 signing gave a wrong answer"));

  HashKernels swapped = hash_kernels_for(features);
  std::swap(swapped.encrypt_payloads, swapped.decrypt_payloads);
  EXPECT_TRUE(failed_with(self_test(Sm2(features, swapped, 0)), kSelfTestFailed));
}

}  // namespace
}  // namespace smgate::engine::cpu
