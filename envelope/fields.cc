#include "envelope/fields.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format.h>

#include <unordered_map>
#include <vector>

namespace smgate::envelope {
namespace {

namespace pb = google::protobuf;
using Wire = pb::internal::WireFormatLite;

/// What the parser makes of each tag in one type of message. Asking the descriptors for every field
/// would take several times as long as the counting.
class Shape {
 public:
  struct Field {
    bool is_known = false;
    const Shape* inner = nullptr;  ///< Of a message.
  };

  static const Shape& of(const pb::Descriptor& type) {
    thread_local std::unordered_map<const pb::Descriptor*, Shape> shapes;
    const auto [place, is_new] = shapes.try_emplace(&type);
    Shape& shape = place->second;
    for (int i = 0; is_new && i < type.field_count(); ++i) shape.learn(*type.field(i));
    return shape;
  }

  Field operator[](uint32_t tag) const { return tag < by_tag_.size() ? by_tag_[tag] : Field(); }

 private:
  void learn(const pb::FieldDescriptor& field) {
    const pb::Descriptor* type = field.message_type();
    const Field known{true, type != nullptr ? &of(*type) : nullptr};
    const auto add = [&](Wire::WireType sent) {
      const size_t tag = Wire::MakeTag(field.number(), sent);
      by_tag_.resize(std::max(by_tag_.size(), tag + 1));
      by_tag_[tag] = known;
    };
    add(pb::internal::WireFormat::WireTypeForFieldType(field.type()));
    if (field.is_packable()) add(Wire::WIRETYPE_LENGTH_DELIMITED);
  }

  std::vector<Field> by_tag_;
};

class FieldCounter {
 public:
  explicit FieldCounter(pb::io::ZeroCopyInputStream& wire) : in_(&wire) {}

  FieldCount count(const Shape& shape) {
    while (const uint32_t tag = in_.ReadTag()) {
      if (!count_field(shape, tag, kMaxDepth)) return count_;
    }
    count_.is_framed = in_.ConsumedEntireMessage();
    return count_;
  }

 private:
  static constexpr int kMaxDepth = 100;  // The parser's.

  bool count_field(const Shape& shape, uint32_t tag, int depth) {
    const Shape::Field field = shape[tag];
    ++count_.all;
    if (!field.is_known) ++count_.unknown;
    const Wire::WireType sent = Wire::GetTagWireType(tag);
    if (sent == Wire::WIRETYPE_START_GROUP) return depth > 0 && count_group(tag, depth - 1);
    if (sent != Wire::WIRETYPE_LENGTH_DELIMITED) return Wire::SkipField(&in_, tag);
    int length = 0;
    if (!in_.ReadVarintSizeAsInt(&length)) return false;
    if (field.inner == nullptr) return in_.Skip(length);
    return depth > 0 && count_message(*field.inner, length, depth - 1);
  }

  bool count_message(const Shape& shape, int length, int depth) {
    const int64_t end = int64_t{in_.CurrentPosition()} + length;
    while (in_.CurrentPosition() < end) {
      if (!count_field(shape, in_.ReadTag(), depth)) return false;
    }
    return in_.CurrentPosition() == end;
  }

  /// The API has no groups, but the parser keeps each field of an unknown one by itself.
  bool count_group(uint32_t start, int depth) {
    const uint32_t end = Wire::MakeTag(Wire::GetTagFieldNumber(start), Wire::WIRETYPE_END_GROUP);
    for (uint32_t tag = in_.ReadTag(); tag != end; tag = in_.ReadTag()) {
      if (!count_field(Shape(), tag, depth)) return false;
    }
    return true;
  }

  pb::io::CodedInputStream in_;
  FieldCount count_;
};

}  // namespace

FieldCount count_fields(pb::io::ZeroCopyInputStream& wire, const pb::Descriptor& type) {
  return FieldCounter(wire).count(Shape::of(type));
}

bool has_more_fields(ByteView wire, const pb::Descriptor& type, size_t most) {
  constexpr size_t kLeastFieldBytes = 2;
  if (wire.size() <= most * kLeastFieldBytes) return false;
  pb::io::ArrayInputStream stream(wire.data(), static_cast<int>(wire.size()));
  return count_fields(stream, type).all > most;
}

}  // namespace smgate::envelope
