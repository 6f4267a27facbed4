#pragma once

#include <atomic>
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
  enum class Duty {
    kLight,
    /// The pool is to fill the machine. Its threads sleep on a core each, since on a busy machine
    /// Linux often wakes a thread behind others while a core is idle. And they let the brief
    /// threads that feed them finish first.
    kHeavy,
  };

  WorkerPool(const std::string& name, size_t threads, Duty duty = Duty::kLight);
  ~WorkerPool() { stop(); }

  /// Callers bound what they post. Once the pool has stopped, the task is dropped.
  void post(Task task);

  /// Starts threads, or has some end after their present task. No task is lost. False, with the
  /// size as it was, if the system refuses a thread. `threads` is at least 1.
  bool resize(size_t threads);
  size_t size() const;
  /// The time taken by the tasks that have ended, summed over the threads.
  std::chrono::nanoseconds busy_time() const;
  /// Adds to a running sum of the work that has been asked for, in the callers' own unit.
  void count_work(size_t cost) { work_ += cost; }
  uint64_t work_counted() const { return work_; }

  /// Runs what is waiting, and what that posts, and then ends the threads.
  void stop();

 private:
  void start_thread();
  void work();
  // These need `mutex_`.
  bool has_spare_threads() const { return live_.size() > size_; }
  bool is_called() const { return stopping_ || !waiting_.empty() || has_spare_threads(); }
  void wait_for_call(std::unique_lock<std::mutex>& lock);

  const std::string name_;
  const Duty duty_;
  std::atomic<uint64_t> work_ = 0;
  std::mutex staffing_;  ///< Guards `threads_`, and is taken first.
  std::vector<std::thread> threads_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::deque<Task> waiting_;
  size_t size_;
  std::vector<std::thread::id> live_;
  std::vector<std::thread::id> ended_;  ///< Those that are still to be joined.
  std::chrono::nanoseconds busy_time_{};
  bool stopping_ = false;
  std::condition_variable wake_;
};

/// Runs tasks on others' threads one at a time, in order, so that what they touch needs no lock.
/// Thread-safe. It may be destroyed once those threads have stopped, or when it is idle and nobody
/// can post.
class Strand {
 public:
  /// Has a task run on another thread, after those that are already waiting there.
  using Dispatch = std::function<void(Task)>;

  explicit Strand(Dispatch dispatch) : dispatch_(std::move(dispatch)) {}

  void post(Task task);
  bool is_idle();

 private:
  void run();

  const Dispatch dispatch_;
  std::mutex mutex_;  ///< Guards the two below.
  std::vector<Task> waiting_;
  bool scheduled_ = false;
};

}  // namespace smgate::gateway
