#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/results.h"
#include "tests/support/shell.h"
#include "tools/process/reserved_port.h"

namespace smgate::test {

using nlohmann::json;

/// `smgate serve` in one terminal, and in the other a tenant with Alice and Bob.
class TwoTerminals : public ::testing::Test, public Shell {
 protected:
  TwoTerminals() {
    gateway.await_output("smgate is ready");
    output_of({"tenant", "create", "acme", "--gateway-custody"});
    for (const std::string user : {"alice", "bob"}) {
      output_of({"enrol", user}, output_of({"user", "add", "acme", user}));
    }
  }

  Ran send(Words more, const std::string& input = {}) {
    more.insert(more.begin(), {"send", "--as", "alice", "--to", "bob"});
    return run(more, input);
  }

  tools::ReservedPort port = must(tools::ReservedPort::take());
  Job gateway = start({"serve", "--listen", port.address(), "--admin-listen", "127.0.0.1:0"});
};

}  // namespace smgate::test
