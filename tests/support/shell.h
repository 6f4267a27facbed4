#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/scratch_dir.h"
#include "tools/process/child_process.h"

namespace smgate::test {

using Words = std::vector<std::string>;

/// How a command ended.
struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

/// Non-zero, with the cause on stderr.
::testing::AssertionResult failed_saying(const Ran& ran, const std::string& cause);

::testing::AssertionResult contains(const std::string& text, const std::string& part);

/// Throws unless the condition comes true within a minute.
void await(const std::function<bool()>& condition);

/// A command that is running.
class Job {
 public:
  explicit Job(tools::Command command);

  tools::ChildProcess& process() { return *process_; }
  void await_output(const std::string& text) const;
  /// So far.
  std::string output() const;
  Ran finish();

 private:
  tools::Command command_;
  std::unique_ptr<tools::ChildProcess> process_;
};

/// Runs `smgate` in a scratch folder, with TMPDIR set to another.
class Shell {
 public:
  Job start(const Words& arguments, const std::string& input = {});
  Ran run(const Words& arguments, const std::string& input = {}) {
    return start(arguments, input).finish();
  }
  /// Its stdout. Throws unless it succeeds.
  std::string output_of(const Words& arguments, const std::string& input = {});

  void set(const std::string& name, const std::string& value) {
    variables_.push_back(name + "=" + value);
  }

  const std::filesystem::path& folder() const { return folder_.path(); }
  const std::filesystem::path& temporary() const { return temporary_.path(); }
  void write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

 private:
  ScratchDir folder_;
  ScratchDir temporary_;
  ScratchDir streams_;
  Words variables_;
  int jobs_ = 0;
};

}  // namespace smgate::test
