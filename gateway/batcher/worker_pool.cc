#include "gateway/batcher/worker_pool.h"

#include <pthread.h>

#include <utility>

namespace smgate::gateway {

WorkerPool::WorkerPool(const std::string& name, size_t threads) : live_threads_(threads) {
  for (size_t i = 0; i < threads; ++i) {
    threads_.emplace_back([this] { work(); });
    pthread_setname_np(threads_.back().native_handle(), name.c_str());
  }
}

void WorkerPool::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (live_threads_ == 0) return;
    waiting_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void WorkerPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void WorkerPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) break;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
    task = nullptr;  // What it captured may post as it is destroyed.
    lock.lock();
  }
  --live_threads_;
}

void Strand::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(task));
    if (std::exchange(scheduled_, true)) return;
  }
  pool_.post([this] { run(); });
}

bool Strand::is_idle() {
  const std::scoped_lock lock(mutex_);
  return !scheduled_;
}

void Strand::run() {
  std::vector<Task> tasks;
  {
    const std::scoped_lock lock(mutex_);
    tasks.swap(waiting_);
  }
  for (Task& task : tasks) std::exchange(task, nullptr)();
  {
    const std::scoped_lock lock(mutex_);
    scheduled_ = !waiting_.empty();
    if (!scheduled_) return;
  }
  // Back to the end of the pool's queue, so that a busy strand cannot keep a thread.
  pool_.post([this] { run(); });
}

}  // namespace smgate::gateway
