#pragma once

// Two bytes on the wire can become a hundred in a parser. So the fields of a message from someone
// else are counted first, which allocates nothing.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include "base/bytes.h"

namespace smgate::envelope {

/// At every depth. A field counts each time that it occurs.
struct FieldCount {
  size_t all = 0;
  size_t unknown = 0;
  bool is_framed = false;  ///< If not, the bytes would not parse, and the count ends at the flaw.

  bool operator==(const FieldCount&) const = default;
};

FieldCount count_fields(google::protobuf::io::ZeroCopyInputStream& wire,
                        const google::protobuf::Descriptor& type);

bool has_more_fields(ByteView wire, const google::protobuf::Descriptor& type, size_t most);

}  // namespace smgate::envelope
