#include "gateway/batcher/worker_pool.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "gateway/batcher/scheduling.h"

namespace smgate::gateway {

// Linux refuses a thread's name of over 15 bytes.
WorkerPool::WorkerPool(const std::string& name, size_t threads, Duty duty)
    : name_(name.substr(0, 15)), duty_(duty), size_(threads) {
  const std::scoped_lock lock(mutex_);
  while (live_.size() < size_) start_thread();
}

void WorkerPool::start_thread() {
  live_.reserve(live_.size() + 1);  // So that no thread is started and then left out.
  live_.push_back(threads_.emplace_back([this] { work(); }).get_id());
  pthread_setname_np(threads_.back().native_handle(), name_.c_str());
}

bool WorkerPool::resize(size_t threads) {
  const std::scoped_lock staffing(staffing_);
  std::vector<std::thread::id> ended;
  bool granted = true;
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_) return false;
    ended.swap(ended_);
    try {
      while (live_.size() < threads) start_thread();
      size_ = threads;
    } catch (const std::system_error&) {
      granted = false;
    }
  }
  wake_.notify_all();
  for (const std::thread::id id : ended) {
    const auto thread = std::ranges::find(threads_, id, &std::thread::get_id);
    thread->join();
    threads_.erase(thread);
  }
  return granted;
}

size_t WorkerPool::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

std::chrono::nanoseconds WorkerPool::busy_time() const {
  const std::scoped_lock lock(mutex_);
  return busy_time_;
}

void WorkerPool::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (live_.empty()) return;
    waiting_.push_back(std::move(task));
  }
  wake_.notify_one();
  // A sleeper's core may be taken, so the task goes to whichever of two gets to run first.
  if (duty_ == Duty::kHeavy) wake_.notify_one();
}

void WorkerPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  const std::scoped_lock staffing(staffing_);
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void WorkerPool::work() {
  if (duty_ == Duty::kHeavy) never_preempt_on_waking();
  std::unique_lock lock(mutex_);
  while (true) {
    while (!is_called()) wait_for_call(lock);
    if (waiting_.empty() || has_spare_threads()) break;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    task();
    task = nullptr;  // What it captured may post as it is destroyed.
    const auto taken = std::chrono::steady_clock::now() - start;
    lock.lock();
    busy_time_ += taken;
  }
  std::erase(live_, std::this_thread::get_id());
  ended_.push_back(std::this_thread::get_id());
  wake_.notify_one();  // It may have been woken for a task.
}

void WorkerPool::wait_for_call(std::unique_lock<std::mutex>& lock) {
  if (duty_ == Duty::kLight) return wake_.wait(lock);
  // After a resize, a sleeper keeps its old core until its next task.
  const auto place = std::ranges::find(live_, std::this_thread::get_id()) - live_.begin();
  const size_t threads = live_.size();
  // Moving to a core may mean waiting for it, which must not hold up the others.
  lock.unlock();
  {
    const AtHomeCore at_home(static_cast<size_t>(place), threads);
    std::unique_lock asleep(mutex_);
    wake_.wait(asleep, [this] { return is_called(); });
  }
  lock.lock();
}

void Strand::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(task));
    if (std::exchange(scheduled_, true)) return;
  }
  dispatch_([this] { run(); });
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
  // Back to the end of the queue, so that a busy strand cannot keep a thread.
  dispatch_([this] { run(); });
}

}  // namespace smgate::gateway
