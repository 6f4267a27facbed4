#pragma once

#include <filesystem>
#include <vector>

#include "engine/gpu/pipeline.h"

namespace smgate::engine::gpu {

struct Discovery {
  std::vector<Target> targets;
  std::vector<std::string> problems;  ///< Each names a plugin or a folder, and what is wrong.
  bool has_plugin = false;
};

/// Loads each smgate-gpu-NAME.so in the folder, and lists its devices.
Discovery discover(const std::filesystem::path& folder);

/// The folder of the running program.
std::filesystem::path program_folder();

/// `../lib/smgate` from an installed program, or else its own folder, as in a build.
std::filesystem::path plugin_folder();

/// A symbol of a library, which stays loaded for good: the vendors' runtimes cannot be unloaded.
Result<void*> load_symbol(const std::filesystem::path& library, const char* symbol);

}  // namespace smgate::engine::gpu
