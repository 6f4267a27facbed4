// Two forks of one process run an operation on different secrets. Whatever then differs in their
// stacks, their registers or the heap blocks that they freed was derived from a secret and not
// wiped. This finds a residue in any form, without knowing what to look for.

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <csignal>

#include "tests/engine/paths.h"
#include "tests/engine/sm2/secret_work.h"

namespace smgate::test {
namespace {

/// What an operation left behind. It lives in memory that the parent can read.
struct Remains {
  std::array<uint8_t, 256 << 10> stack;
  std::array<uint8_t, 64 << 10> registers;
  std::array<uint8_t, 4 << 20> freed;
  size_t freed_size;
};

Remains* recording = nullptr;

void* allocate(size_t alignment, size_t size) {
  void* block = memalign(alignment, size);
  if (block == nullptr) std::abort();
  // A recycled block could bring along something that the operation did not write.
  if (recording != nullptr) std::memset(block, 0, malloc_usable_size(block));
  return block;
}

void release(void* block) {
  if (recording != nullptr && block != nullptr) {
    const size_t size = malloc_usable_size(block);
    if (size > recording->freed.size() - recording->freed_size) std::abort();
    std::memcpy(&recording->freed[recording->freed_size], block, size);
    recording->freed_size += size;
  }
  free(block);
}

/// Runs `operation` on a clean stack of its own, and ends the process. A trap straight after it has
/// the kernel write out every register, on a second stack.
void record(const std::function<void()>& operation, Remains& remains) {
  static const std::function<void()>* current = nullptr;
  alignas(64) static decltype(Remains::stack) stack;
  alignas(64) static decltype(Remains::registers) signal_stack;

  const stack_t alternate{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction on_trap{};
  on_trap.sa_flags = SA_ONSTACK | SA_SIGINFO;
  on_trap.sa_sigaction = [](int /*signal*/, siginfo_t* /*info*/, [[maybe_unused]] void* saved) {
#if defined(__x86_64__)
    // XSAVE's header follows the SSE registers. Which sets it calls idle depends on the scheduler.
    std::memset(static_cast<ucontext_t*>(saved)->uc_mcontext.fpregs + 1, 0, sizeof(uint64_t));
#endif
    recording->stack = stack;
    recording->registers = signal_stack;
    std::_Exit(0);
  };
  for (const int trap : {SIGILL, SIGTRAP}) sigaction(trap, &on_trap, nullptr);

  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(
      &context,
      [] {
        (*current)();
        __builtin_trap();
      },
      0);
  current = &operation;
  recording = &remains;
  setcontext(&context);
}

size_t count_differences(ByteView a, ByteView b) {
  if (a == b) return 0;
  size_t count = 0;
  for (size_t i = 0; i < a.size(); ++i) count += a[i] != b[i] ? 1 : 0;
  return count;
}

struct Residue {
  size_t on_stack = 0;
  size_t on_heap = 0;
  size_t in_registers = 0;
};

Residue residue_of(const std::function<void()>& choose_secrets,
                   const std::function<void()>& operation) {
  void* shared =
      mmap(nullptr, 2 * sizeof(Remains), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const std::span forks(static_cast<Remains*>(shared), 2);
  std::array<int, 2> statuses{};
  for (size_t i = 0; i < forks.size(); ++i) {
    if (const pid_t child = fork(); child != 0) {
      waitpid(child, &statuses[i], 0);
      continue;
    }
    choose_secrets();
    record(operation, forks[i]);
    std::_Exit(1);
  }
  EXPECT_EQ(statuses, (std::array{0, 0}));
  EXPECT_EQ(forks[0].freed_size, forks[1].freed_size);

  const auto freed = [&](size_t i) { return ByteView(forks[i].freed.data(), forks[0].freed_size); };
  const Residue residue{count_differences(forks[0].stack, forks[1].stack),
                        count_differences(freed(0), freed(1)),
                        count_differences(forks[0].registers, forks[1].registers)};
  munmap(shared, 2 * sizeof(Remains));
  return residue;
}

void expect_none(const Residue& residue) {
  EXPECT_EQ(residue.on_stack, 0);
  EXPECT_EQ(residue.on_heap, 0);
  EXPECT_EQ(residue.in_registers, 0);
}

TEST(Wiping, NothingDerivedFromASecretStaysInMemoryOrRegisters) {
  engine::on_every_path([](const engine::Engine& path) {
    for (const size_t batch_size : {1, 3, 8, 21}) {
      SecretWork work(path, batch_size);
      work.choose_secrets();
      for (const SecretWork::Operation& operation : work.operations()) {
        SCOPED_TRACE(testing::Message() << operation.name << " in a batch of " << batch_size);
        expect_none(residue_of([&] { work.choose_secrets(); }, operation.run));
      }
    }
  });
}

TEST(Wiping, NorWhileAnEncryptionBuildsOrUsesKeyTables) {
  engine::on_every_path([](const engine::Engine& path) {
    for (const size_t batch_size : {1, 21}) {
      SecretWork work(path, batch_size);
      work.choose_secrets();
      const size_t all_tables = path.key_tables() + batch_size;
      const auto encrypt = [&] { work.encrypt(); };
      bool had_tables = false;
      for (int use = 1; use <= 32 && !had_tables; ++use) {
        SCOPED_TRACE(testing::Message() << "use " << use << " in a batch of " << batch_size);
        had_tables = path.key_tables() >= all_tables;
        expect_none(residue_of([&] { work.choose_secrets(); }, encrypt));
        encrypt();
      }
      EXPECT_TRUE(had_tables);
    }
  });
}

TEST(Wiping, APlantedResidueIsFound) {
  std::array<uint8_t, 64> secret{};
  const Residue residue = residue_of([&] { fill_random(secret); },
                                     [&] {
                                       const std::array<uint8_t, 64> on_stack = secret;
                                       [[maybe_unused]] const Bytes on_heap =
                                           ByteView(on_stack).copy();
                                     });
  EXPECT_GT(residue.on_stack, 32);
  EXPECT_GT(residue.on_heap, 32);
  EXPECT_GT(residue.in_registers, 8);
}

}  // namespace
}  // namespace smgate::test

// The library's array forms call these.
void* operator new(size_t size) { return smgate::test::allocate(alignof(max_align_t), size); }
void* operator new(size_t size, std::align_val_t alignment) {
  return smgate::test::allocate(static_cast<size_t>(alignment), size);
}
void operator delete(void* block) noexcept { smgate::test::release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { smgate::test::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  smgate::test::release(block);
}
void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  smgate::test::release(block);
}
