#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "base/encoding.h"
#include "base/reasons.h"
#include "engine/engine.h"
#include "formats/encoding.h"
#include "tests/support/results.h"
#include "tests/support/vectors.h"

namespace smgate::formats {

using namespace std::literals;
using test::must;

inline const engine::Engine& the_engine() {
  static const engine::Engine engine = must(engine::Engine::create());
  return engine;
}

/// Draws until `wanted` holds, to reach the cases that come once in a few hundred.
template <class Draw, class Wanted>
auto draw_until(const Draw& draw, const Wanted& wanted) {
  for (;;) {
    if (auto value = draw(); wanted(value)) return value;
  }
}

template <class T>
::testing::AssertionResult refused(const Result<T>& result, const Reason& reason,
                                   std::string_view cause) {
  if (auto failed = test::failed_with(result, reason); !failed) return failed;
  if (result.error().message.find(cause) == std::string::npos) return test::succeeded(result);
  return ::testing::AssertionSuccess();
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline Bytes utf16_of_ascii(std::string_view text) {
  Bytes wide = "\xff\xfe";
  for (const char c : text) wide += {c, '\0'};
  return wide;
}

/// The same bytes, as programs and people pass them on.
inline std::vector<Bytes> spellings_of(ByteView bytes) {
  const std::string hex = to_hex(bytes);
  const std::string base64 = encode(bytes, Encoding::kBase64);
  std::string upper = hex;
  for (char& c : upper) c = static_cast<char>(std::toupper(c));
  std::string colons;
  for (size_t i = 0; i < hex.size(); i += 2) colons += hex.substr(i, 2) + (i % 30 ? ":" : ":\n  ");
  std::string wrapped;
  for (size_t i = 0; i < base64.size(); i += 20) wrapped += base64.substr(i, 20) + "\r\n";
  return {bytes.copy(),
          hex,
          "\ufeff" + upper + "\r\n",
          " \t0x" + hex + "\u00a0\n\n",
          '"' + hex + '"',
          colons,
          utf16_of_ascii(hex + "\r\n"),
          base64,
          wrapped,
          replaced(replaced(replaced(base64, "+", "-"), "/", "_"), "=", "")};
}

}  // namespace smgate::formats
