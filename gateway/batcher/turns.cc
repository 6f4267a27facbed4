#include "gateway/batcher/turns.h"

#include <utility>

#include "base/await.h"

namespace smgate::gateway {

Turns::Turn Turns::take_or_queue(std::function<void(Turn)> later) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(taken_, true)) return make_turn();
  waiting_.push_back(std::move(later));
  return nullptr;
}

Turns::Turn Turns::wait() {
  return await<Turn>([this](const auto& give) {
    if (Turn turn = take_or_queue(give)) give(std::move(turn));
  });
}

Turns::Turn Turns::make_turn() {
  return {this, [](Turns* turns) { turns->pass_on(); }};
}

void Turns::pass_on() {
  std::function<void(Turn)> next;
  {
    const std::scoped_lock lock(mutex_);
    taken_ = !waiting_.empty();
    if (!taken_) return;
    next = std::move(waiting_.front());
    waiting_.pop_front();
  }
  next(make_turn());
}

}  // namespace smgate::gateway
