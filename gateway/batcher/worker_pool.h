#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace smgate::gateway {

using Task = std::function<void()>;

/// Threads that start tasks in the order in which they were posted. Thread-safe.
class WorkerPool {
 public:
  WorkerPool(const std::string& name, size_t threads);
  ~WorkerPool() { stop(); }

  /// Callers bound what they post. Once the pool has stopped, the task is dropped.
  void post(Task task);

  /// Runs what is waiting, and what that posts, and then ends the threads.
  void stop();

 private:
  void work();

  std::mutex mutex_;  ///< Guards the three below.
  std::deque<Task> waiting_;
  size_t live_threads_;
  bool stopping_ = false;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
};

/// Runs tasks on a pool one at a time, in order, so that what they touch needs no lock.
/// Thread-safe. It may be destroyed once the pool has stopped, or when it is idle and nobody can
/// post.
class Strand {
 public:
  explicit Strand(WorkerPool& pool) : pool_(pool) {}

  void post(Task task);
  bool is_idle();

 private:
  void run();

  WorkerPool& pool_;
  std::mutex mutex_;  ///< Guards the two below.
  std::vector<Task> waiting_;
  bool scheduled_ = false;
};

}  // namespace smgate::gateway
