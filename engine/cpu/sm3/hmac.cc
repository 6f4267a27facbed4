#include "engine/cpu/sm3/hmac.h"

namespace smgate::engine::cpu {

void hmac(const HashKernels& hash, std::span<MacJob> jobs) {
  for (MacJob& job : jobs) {
    std::array<uint8_t, 64> pad{};
    DigestJob inner{{job.key}};
    if (job.key.size() > pad.size()) hash.digest({&inner, 1});
    std::ranges::copy(job.key.size() > pad.size() ? inner.digest.view() : job.key, pad.begin());
    for (uint8_t& byte : pad) byte ^= 0x36;
    inner.message = {pad, job.message};
    hash.digest({&inner, 1});
    for (uint8_t& byte : pad) byte ^= 0x36 ^ 0x5c;
    DigestJob outer{{pad, inner.digest.view()}};
    hash.digest({&outer, 1});
    job.mac = Mac::prefix_of(outer.digest.view());
    wipe(pad.data(), pad.size());
  }
}

}  // namespace smgate::engine::cpu
