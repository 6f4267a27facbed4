#include "engine/gpu/discovery.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

namespace smgate::engine::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPluginPrefix = "smgate-gpu-";
constexpr const char* kThisProgram = "/proc/self/exe";

std::optional<uid_t> owner_of(const char* path) {
  struct stat status{};
  return ::stat(path, &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

/// A plugin runs beside the keys, and the program may lie in a shared folder such as /tmp.
bool has_trusted_owner(const fs::path& library) {
  const std::optional<uid_t> owner = owner_of(library.c_str());
  return !owner || *owner == 0 || *owner == ::geteuid() || owner == owner_of(kThisProgram);
}

Result<std::vector<fs::path>> plugins_in(const fs::path& folder) {
  std::vector<fs::path> plugins;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.starts_with(kPluginPrefix) && name.ends_with(".so")) plugins.push_back(file->path());
  }
  if (error) return kGpuUnavailable("cannot read " + folder.string() + ": " + error.message());
  if (plugins.empty()) {
    return kGpuUnavailable("there is no smgate-gpu-cuda.so or smgate-gpu-hip.so in " +
                           folder.string());
  }
  std::ranges::sort(plugins);
  return plugins;
}

Status add_devices_of(const fs::path& plugin, const std::string& name, Discovery& found) {
  SMGATE_ASSIGN(void* const entry, load_symbol(plugin, kBackendSymbol));
  Backend* backend = reinterpret_cast<Backend* (*)()>(entry)();
  int count = 0;
  if (const Fault fault = backend->count_devices(count); fault != nullptr || count == 0) {
    const std::string detail = fault != nullptr ? " (" + std::string(fault) + ")" : "";
    return kGpuUnavailable("no device with a working driver" + detail);
  }
  for (int index = 0; index < count; ++index) {
    Target target{backend, index, {}, name + ":" + std::to_string(index)};
    if (const Fault fault = backend->describe(index, target.properties)) {
      found.problems.push_back(target.name + ": " + fault);
      continue;
    }
    target.name += " (" + std::string(target.properties.name) + ")";
    found.targets.push_back(std::move(target));
  }
  return {};
}

}  // namespace

Discovery discover(const fs::path& folder) {
  const Result<std::vector<fs::path>> plugins = plugins_in(folder);
  if (!plugins) return {.problems = {plugins.error().message}};
  Discovery found;
  found.has_plugin = true;
  for (const fs::path& plugin : *plugins) {
    const std::string name = plugin.stem().string().substr(kPluginPrefix.size());
    if (const Status added = add_devices_of(plugin, name, found); !added) {
      found.problems.push_back(name + ": " + added.error().message);
    }
  }
  return found;
}

fs::path program_folder() {
  std::error_code ignored;
  return fs::read_symlink(kThisProgram, ignored).parent_path();
}

fs::path plugin_folder() {
  const fs::path installed = program_folder().parent_path() / "lib/smgate";
  std::error_code ignored;
  return fs::is_directory(installed, ignored) ? installed : program_folder();
}

Result<void*> load_symbol(const fs::path& library, const char* symbol) {
  if (!has_trusted_owner(library)) {
    return kGpuUnavailable(library.string() +
                           " must belong to root, to you or to the program's owner");
  }
  void* handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread.
  if (handle == nullptr) return kGpuUnavailable(::dlerror());
  void* address = ::dlsym(handle, symbol);
  if (address == nullptr) {
    return kGpuUnavailable(library.string() + " is not from this release of smgate");
  }
  return address;
}

}  // namespace smgate::engine::gpu
