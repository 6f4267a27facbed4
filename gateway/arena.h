#pragma once

#include <google/protobuf/arena.h>

#include <memory>

namespace smgate::gateway {

/// A message that keeps its arena alive. Its parts are cut from a few blocks and freed together, so
/// moving one into a message outside the arena copies it. A string's bytes do move.
template <class Message>
using ArenaPtr = std::shared_ptr<Message>;

template <class Message>
ArenaPtr<Message> make_in_arena() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = size_t{2} << 10;  // Enough for a lone envelope.
  options.max_block_size = size_t{32} << 10;
  auto arena = std::make_shared<google::protobuf::Arena>(options);
  auto* message = google::protobuf::Arena::CreateMessage<Message>(arena.get());
  return {std::move(arena), message};
}

}  // namespace smgate::gateway
