#include "formats/internal/der.h"

#include "formats/internal/openssl.h"

namespace smgate::formats::der {

void Reader::fail() {
  ok_ = false;
  rest_ = {};
}

ByteView Reader::read(Tag tag) {
  ByteReader in(rest_);
  bool valid = in.u8() == tag;
  size_t size = in.u8();
  if (size >= 0x80) {
    const ByteView digits = in.raw(size - 0x80);
    size = 0;
    for (const uint8_t digit : digits) size = size << 8 | digit;
    valid = valid && size >= 0x80 && digits.size() <= 4 && digits.front() != 0;
  }
  const ByteView content = in.raw(size);
  if (!valid || !in.ok()) {
    fail();
    return {};
  }
  rest_ = in.rest();
  return content;
}

Reader Reader::enter(Tag tag) {
  Reader inner(read(tag));
  inner.ok_ = ok_;
  return inner;
}

std::string Reader::oid() {
  const Owned<ASN1_OBJECT> object = parse<ASN1_OBJECT>(element(kOid, read(kOid)), d2i_ASN1_OBJECT);
  std::array<char, 80> dots{};
  if (!object || OBJ_obj2txt(dots.data(), dots.size(), object.get(), /*no_name=*/1) <= 0) fail();
  return dots.data();
}

uint64_t Reader::count() {
  const ByteView digits = read(kInteger);
  if (digits.empty() || digits.front() >= 0x80) fail();
  uint64_t value = 0;
  for (const uint8_t digit : digits) value = value >> 56 != 0 ? UINT64_MAX : value << 8 | digit;
  return value;
}

bool is_sequence(ByteView bytes) {
  Reader reader(bytes);
  reader.read(kSequence);
  return reader.finished();
}

Bytes element(Tag tag, ByteView content) {
  Bytes length;
  for (size_t rest = content.size(); rest != 0; rest >>= 8) {
    length.insert(length.begin(), static_cast<char>(rest));
  }
  ByteWriter out(content.size() + 10);
  out.u8(tag);
  if (content.size() < 0x80) {
    out.u8(static_cast<uint8_t>(content.size()));
  } else {
    out.u8(static_cast<uint8_t>(0x80 + length.size())).raw(length);
  }
  return out.raw(content).take();
}

Bytes integer(ByteView number) {
  while (number.size() > 1 && number.front() == 0) number = number.subspan(1);
  return element(kInteger, Bytes(number.front() >= 0x80 ? 1 : 0, '\0') + number.copy());
}

}  // namespace smgate::formats::der
