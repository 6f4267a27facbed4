#pragma once

#include <future>
#include <memory>

namespace smgate {

/// Calls `start` with a callback, and blocks until that callback has been given a `T`.
template <class T, class Start>
T await(Start start) {
  // Shared, because the callback may still be returning when the wait ends.
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  start([promise](T value) { promise->set_value(std::move(value)); });
  return future.get();
}

}  // namespace smgate
