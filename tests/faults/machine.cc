#include "tests/faults/machine.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "base/file.h"
#include "tests/support/results.h"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment changes only before and after a test.
namespace smgate::test {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Switches* map_switches(const std::string& path) {
  must(write_private_file(path, Bytes(sizeof(Switches), '\0'), IfExists::kFail));
  const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
  void* mapped = mmap(nullptr, sizeof(Switches), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  if (mapped == MAP_FAILED) throw std::runtime_error("Cannot map " + path);
  return new (mapped) Switches;
}

/// RocksDB only ever appends to these, and gives no name twice.
bool holds_data(const std::string& name) {
  return name.ends_with(".log") || name.ends_with(".sst") || name.starts_with("MANIFEST-");
}

}  // namespace

Machine::Machine()
    : switches_(map_switches(folder_.path().string() + Switches::kFile)),
      sanitizer_options_(variable("ASAN_OPTIONS")) {
  must(write_private_file(folder_.path().string() + Switches::kLedger, Bytes(), IfExists::kFail));
  const fs::path shim = this_program().parent_path() / SMGATE_FAULT_SHIM;
  setenv(Switches::kFolderVariable, folder_.path().c_str(), 1);
  setenv("LD_PRELOAD", shim.c_str(), 1);
  // What ASan holds back of freed memory would count as the gateway's.
  const std::string options = ":verify_asan_link_order=0:quarantine_size_mb=8";
  setenv("ASAN_OPTIONS", (sanitizer_options_ + options).c_str(), 1);
}

Machine::~Machine() {
  unsetenv("LD_PRELOAD");
  setenv("ASAN_OPTIONS", sanitizer_options_.c_str(), 1);
  munmap(switches_, sizeof(Switches));
}

void Machine::fill_disk() const {
  if (variable("SMGATE_FILL_DISK").empty()) {
    switches_->room = 100;
    return;
  }
  if (fs::space(folder_.path()).capacity > uint64_t{1} << 30) {
    throw std::runtime_error("SMGATE_FILL_DISK needs a TMPDIR of at most 1 GiB.");
  }
  std::ofstream filler(folder_.path() / "filler");
  while (filler << Bytes(1 << 16, 'f')) continue;
}

void Machine::free_disk() const {
  switches_->room = -1;
  fs::remove(folder_.path() / "filler");
}

void Machine::cut_power(const GatewayProcess& gateway, std::mt19937_64* luck) const {
  const std::string ledger = folder_.path().string() + Switches::kLedger;
  std::map<std::string, uint64_t> synced;
  std::ifstream lines(ledger);
  for (std::string name; lines >> name;) {
    uint64_t length = 0;
    lines >> length;
    synced[name] = std::max(synced[name], length);
  }

  std::ofstream survivors(ledger);
  for (const fs::directory_entry& file : fs::directory_iterator(gateway.data_dir() / "store")) {
    const std::string name = file.path().filename();
    if (!holds_data(name)) continue;
    uint64_t length = std::min<uint64_t>(synced[name], file.file_size());
    if (luck != nullptr) length += (*luck)() % (file.file_size() - length + 1);
    fs::resize_file(file.path(), length);
    survivors << name << ' ' << length << '\n';
  }
}

size_t number_from(const char* name, size_t otherwise) {
  const std::string text = variable(name);
  return text.empty() ? otherwise : std::stoul(text);
}

uint64_t count_of(const GatewayProcess& gateway, const std::string& fault) {
  const v1::GetStatsResponse stats = must(gateway.admin().stats());
  return stats.faults().contains(fault) ? stats.faults().at(fault) : 0;
}

}  // namespace smgate::test
// NOLINTEND(concurrency-mt-unsafe)
