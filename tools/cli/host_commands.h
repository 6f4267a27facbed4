#pragma once

// The commands that work on a gateway's own machine. docs/operations.md says what each does.

#include <cstdint>

#include "gateway/app/serve.h"

namespace smgate::tools {

/// Each command reads the fields that it names.
struct HostArguments {
  gateway::ServeOptions gateway;
  std::string master_key{};  ///< In place of the configured one.
  bool json = false;
  bool yes = false;

  std::string backups{};
  uint32_t backup_id = 0;  ///< Zero is the newest.
  uint32_t keep = 0;       ///< Zero is all.
  bool list = false;
  bool replace = false;
  bool despite_damage = false;

  std::string new_key{};
  bool distrust_previous = false;
};

Status back_up(const HostArguments& arguments);
Status restore(const HostArguments& arguments);
Status verify(const HostArguments& arguments);
Status migrate(const HostArguments& arguments);

Status create_master_key(const HostArguments& arguments);
Status show_master_key(const HostArguments& arguments);
Status rotate_master_key(const HostArguments& arguments);
Status replace_operator_token(const HostArguments& arguments);
Status reload_tls(const HostArguments& arguments);

Status check_start(const HostArguments& arguments);
Status self_test(const HostArguments& arguments);

}  // namespace smgate::tools
