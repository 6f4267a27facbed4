#pragma once

#include <chrono>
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

  /// Starts threads, or has some end after their present task. No task is lost. False, with the
  /// size as it was, if the system refuses a thread. `threads` is at least 1.
  bool resize(size_t threads);
  size_t size() const;
  /// The time taken by the tasks that have ended, summed over the threads.
  std::chrono::nanoseconds busy_time() const;

  /// Runs what is waiting, and what that posts, and then ends the threads.
  void stop();

 private:
  void start_thread();
  void work();

  const std::string name_;
  std::mutex staffing_;  ///< Guards `threads_`, and is taken first.
  std::vector<std::thread> threads_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::deque<Task> waiting_;
  size_t size_;
  size_t live_threads_ = 0;
  std::vector<std::thread::id> ended_;  ///< Those that are still to be joined.
  std::chrono::nanoseconds busy_time_{};
  bool stopping_ = false;
  std::condition_variable wake_;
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
