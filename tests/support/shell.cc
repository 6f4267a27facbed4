#include "tests/support/shell.h"

#include <thread>

#include "base/file.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"

namespace smgate::test {

using namespace std::literals;

::testing::AssertionResult failed_saying(const Ran& ran, const std::string& cause) {
  if (ran.status != 1 && ran.status != 2) {
    return ::testing::AssertionFailure() << "the status is " << ran.status << ": " << ran.err;
  }
  return contains(ran.err, cause);
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "there is no \"" << part << "\" in:\n" << text;
}

void await(const std::function<bool()>& condition) {
  for (const auto deadline = std::chrono::steady_clock::now() + 1min; !condition();) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("It did not happen.");
    std::this_thread::sleep_for(2ms);
  }
}

Job::Job(tools::Command command)
    : command_(std::move(command)), process_(must(tools::ChildProcess::start(command_))) {}

void Job::await_output(const std::string& text) const {
  await([&]() -> bool { return contains(output(), text); });
}

std::string Job::output() const {
  const Result<Bytes> written = read_file(command_.output);
  return written ? *written : std::string();
}

Ran Job::finish() {
  const std::optional<int> status = process_->wait(5min);
  if (!status) throw std::runtime_error("The command did not end.");
  return {*status, must(read_file(command_.output)), must(read_file(command_.errors))};
}

Job Shell::start(const Words& arguments, const std::string& input) {
  const std::string stem = streams_.path() / std::to_string(++jobs_);
  tools::Command command{{"/usr/bin/env", "TMPDIR=" + temporary().string()},
                         stem + ".in",
                         stem + ".out",
                         stem + ".err",
                         folder()};
  command.arguments.insert(command.arguments.end(), variables_.begin(), variables_.end());
  command.arguments.push_back(smgate_program());
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  must(write_private_file(command.input, input, IfExists::kFail));
  return Job(std::move(command));
}

std::string Shell::output_of(const Words& arguments, const std::string& input) {
  const Ran ran = run(arguments, input);
  if (ran.status != 0) throw std::runtime_error(arguments.at(0) + " failed: " + ran.out + ran.err);
  return ran.out;
}

void Shell::write(const std::string& name, const std::string& content) const {
  must(write_private_file(folder() / name, content, IfExists::kReplace));
}

std::string Shell::read(const std::string& name) const { return must(read_file(folder() / name)); }

}  // namespace smgate::test
