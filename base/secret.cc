#include "base/secret.h"

namespace smgate {

bool equal_in_constant_time(ByteView a, ByteView b) {
  if (a.size() != b.size()) return false;
  uint8_t difference = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference |= a[i] ^ b[i];
    asm("" : "+r"(difference));  // Hides the value, so that the loop cannot be made to end early.
  }
  return difference == 0;
}

}  // namespace smgate
