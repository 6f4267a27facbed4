#pragma once

// The little of DER that SM2's own structures need. OpenSSL's decoders cannot serve for these: they
// refuse the INTEGERs that other libraries write, and do not say what was wrong.

#include <optional>
#include <string>

#include "base/byte_io.h"

namespace smgate::formats::der {

enum Tag : uint8_t {
  kInteger = 0x02,
  kBitString = 0x03,
  kOctetString = 0x04,
  kNull = 0x05,
  kOid = 0x06,
  kSequence = 0x30,
  kField0 = 0xa0,
  kField1 = 0xa1,
};

/// As with ByteReader, a read that fails gives nothing and makes `ok` false for good.
class Reader {
 public:
  explicit Reader(ByteView bytes) : rest_(bytes) {}

  bool next_is(Tag tag) const { return !rest_.empty() && rest_.front() == tag; }

  /// The content of the next element, which must have that tag.
  ByteView read(Tag tag);
  /// As `read`, for a reader of the elements inside. It inherits a failure.
  Reader enter(Tag tag = kSequence);
  /// An OBJECT IDENTIFIER, in dots.
  std::string oid();
  /// An INTEGER that is not negative. One beyond 64 bits gives the largest number.
  uint64_t count();

  ByteView rest() const { return rest_; }
  bool ok() const { return ok_; }
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  void fail();

  ByteView rest_;
  bool ok_ = true;
};

/// One SEQUENCE, and nothing after it.
bool is_sequence(ByteView bytes);

Bytes element(Tag tag, ByteView content);
/// The shortest INTEGER for an unsigned big-endian number.
Bytes integer(ByteView number);

}  // namespace smgate::formats::der
