#pragma once

// All that a Kvrocks server holds, in a form that does not depend on its own files: a key, a field
// and a value in turn, since every key of smgate's is a hash.

#include "base/byte_io.h"
#include "tests/support/kvrocks_cluster.h"
#include "tests/support/results.h"

namespace smgate::test {

inline Bytes image_of(const KvrocksCluster::Server& server) {
  ByteWriter image;
  const gateway::kvrocks::Reply keys = must(server.ask({"KEYS", "*"}));
  for (const gateway::kvrocks::Reply& key : keys.items) {
    const gateway::kvrocks::Reply hash = must(server.ask({"HGETALL", key.text}));
    for (size_t i = 0; i < hash.items.size(); i += 2) {
      image.field(key.text).field(hash[i].text).field(hash[i + 1].text);
    }
  }
  return image.take();
}

inline void load_image(const KvrocksCluster::Server& server, ByteView image) {
  for (ByteReader reader(image); !reader.empty();) {
    must(server.ask({"HSET", reader.field().copy(), reader.field().copy(), reader.field().copy()}));
  }
}

}  // namespace smgate::test
