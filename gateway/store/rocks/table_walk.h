#pragma once

#include <rocksdb/sst_file_reader.h>

#include <functional>

#include "base/bytes.h"
#include "base/result.h"

namespace smgate::gateway::rocks {

/// Keys that a damaged table can no longer give: those between two bounds, each exclusive. An empty
/// bound is the table's edge.
struct Gap {
  Bytes after;
  Bytes before;
};

/// Keys from `first` to `last`, both inclusive.
struct KeySpan {
  Bytes first;
  Bytes last;

  /// No key of the store is this long.
  static constexpr size_t kLongerThanAnyKey = 40;

  static KeySpan everything() { return {{}, Bytes(kLongerThanAnyKey, '\xff')}; }
};

/// Visits all that can be read of a span of one table, and steps over its damaged blocks. Any other
/// error ends it, since that may pass, and must not be taken for a loss.
Status walk_table(rocksdb::SstFileReader& table, const KeySpan& span,
                  const std::function<Status(ByteView key, ByteView value)>& visit,
                  const std::function<Status(const Gap&)>& skip);

}  // namespace smgate::gateway::rocks
