#pragma once

// Known-answer tests, which catch a miscompiled kernel or a faulty CPU before it touches a message.
// Their batches are sized to reach each kernel. A failure is `kSelfTestFailed`.

#include "base/result.h"
#include "engine/cpu/sm2/sm2.h"
#include "engine/cpu/sm3/core.h"
#include "engine/cpu/sm4/core.h"

namespace smgate::engine::cpu {

Status self_test(const sm3::Core& core);
Status self_test(const sm4::Core& core);
Status self_test(const Sm2& sm2);

}  // namespace smgate::engine::cpu
