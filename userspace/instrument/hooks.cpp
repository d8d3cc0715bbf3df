// The hooks that -finstrument-functions calls, and the life cycle of the call trees behind them: a
// thread's first call, thread exit, fork, dlclose and process exit. The library does nothing in a
// process that calls no hook.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <cerrno>
#include <cstdio>

#include "instrument/result.h"
#include "instrument/tree.h"

namespace phaseprof::instrument {
namespace {

enum class Stage : uint8_t { kUnused, kStarting, kRunning, kEnded };

// One thread's call tree. When a thread ends, a later thread reuses its slot, so memory grows with
// the number of threads alive at once and not with the number ever created.
struct ThreadSlot {
  Tree tree;
  ThreadSlot* next = nullptr;
  std::atomic<bool> is_taken = true;
  std::atomic<bool> is_in_hook = false;
};

// This state is global because the hooks take no context argument.
struct Process {
  Forest forest;
  std::atomic<Stage> stage = Stage::kUnused;
  std::atomic<ThreadSlot*> slots = nullptr;
  pthread_key_t thread_end = 0;
  int64_t start_ns = 0;
};

constinit Process process;
constinit thread_local ThreadSlot* own_slot = nullptr;
constinit thread_local bool is_registering = false;

// Runs `work` on the slot's tree. If a hook is re-entered, from a signal handler or an instrumented
// malloc, the inner call is counted as lost instead.
template <typename Work>
void with_tree(ThreadSlot& slot, const Work& work) {
  if (slot.is_in_hook.load(std::memory_order_relaxed)) {
    process.forest.lost_calls.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  slot.is_in_hook.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (process.stage.load(std::memory_order_relaxed) == Stage::kRunning) {
    work(slot.tree);
  }
  slot.is_in_hook.store(false, std::memory_order_release);
}

void on_thread_end(void* /*slot*/) {
  ThreadSlot& slot = *own_slot;
  with_tree(slot, [](Tree& tree) { tree.close_all(); });
  own_slot = nullptr;
  slot.is_taken = false;
}

// Clears the counts, so that the child reports only its own calls.
void on_fork_child() {
  for (Path& path : process.forest.paths.all()) {
    path.count = 0;
    path.tallies = {};
  }
  for (ThreadSlot* slot = process.slots; slot != nullptr; slot = slot->next) {
    slot->tree.restart(slot == own_slot);
    slot->is_taken = slot == own_slot;
    slot->is_in_hook = slot == own_slot && slot->is_in_hook;
  }
  process.forest.lost_calls = 0;
  process.start_ns = nanoseconds_on(CLOCK_MONOTONIC);
}

void start() {
  Forest& forest = process.forest;
  read_settings(forest.settings);
  forest.ticker.start();
  process.start_ns = nanoseconds_on(CLOCK_MONOTONIC);
  const bool is_ready = forest.symbols.open() && forest.functions.open() && forest.paths.open() &&
                        pthread_key_create(&process.thread_end, on_thread_end) == 0 &&
                        pthread_atfork(nullptr, nullptr, on_fork_child) == 0;
  if (!is_ready) {
    dprintf(STDERR_FILENO, "phaseprof: no room for a call tree; raise ulimit -v by 300 MB\n");
  }
  process.stage = is_ready ? Stage::kRunning : Stage::kEnded;
}

ThreadSlot* take_slot() {
  for (ThreadSlot* slot = process.slots; slot != nullptr; slot = slot->next) {
    if (!slot->is_taken.exchange(true)) {
      return slot;
    }
  }
  auto* slot = reserve<ThreadSlot>(1);
  if (slot != nullptr) {
    new (slot) ThreadSlot{Tree(process.forest)};
    while (!process.slots.compare_exchange_weak(slot->next, slot)) {
    }
  }
  return slot;
}

[[gnu::cold]] ThreadSlot* register_thread() {
  if (is_registering) {
    return nullptr;
  }
  is_registering = true;
  const int program_errno = errno;
  if (Stage unused = Stage::kUnused;
      process.stage.compare_exchange_strong(unused, Stage::kStarting)) {
    start();
  }
  while (process.stage == Stage::kStarting) {
    sched_yield();
  }
  if (ThreadSlot* slot = process.stage == Stage::kRunning ? take_slot() : nullptr) {
    slot->tree.adopt();
    pthread_setspecific(process.thread_end, slot);
    own_slot = slot;
  }
  errno = program_errno;
  is_registering = false;
  return own_slot;
}

// The hooks use no memory fence, so other threads are given at least a millisecond to see that
// recording has ended, and at most a second to leave a hook.
void stop_other_threads() {
  constexpr timespec kPause{0, 1'000'000};
  int pauses_left = 1000;
  for (ThreadSlot* slot = process.slots; slot != nullptr; slot = slot->next) {
    const bool is_other = slot != own_slot && slot->is_taken;
    while (is_other && (pauses_left == 1000 || slot->is_in_hook) && pauses_left > 0) {
      nanosleep(&kPause, nullptr);
      --pauses_left;
    }
    slot->tree.close_all();
  }
}

// Measures the overhead of one recorded call, using a scratch tree that is left out of the result.
double measure_cost_ticks() {
  constexpr int kCalls = 500;
  Forest& forest = process.forest;
  forest.settings.throttle_count = 0;
  const size_t paths = forest.paths.all().size();
  const int64_t lost_calls = forest.lost_calls;
  Tree tree(forest);
  tree.adopt();
  const HookCall place{.function = reinterpret_cast<const void*>(&register_thread),
                       .hook_site = &tree};
  int64_t least = INT64_MAX;
  for (int round = 0; round < 3; ++round) {
    const int64_t before = forest.ticker.ticks();
    for (int call = 0; call < kCalls; ++call) {
      tree.enter(place);
      tree.leave(place);
    }
    least = std::min(least, forest.ticker.ticks() - before);
  }
  for (Path& path : forest.paths.all().subspan(paths)) {
    path.count = 0;
  }
  forest.lost_calls = lost_calls;
  return static_cast<double>(least) / kCalls;
}

// This runs after the program's own exit handlers and destructors.
[[gnu::destructor]] void finish() {
  if (process.stage.exchange(Stage::kEnded) == Stage::kRunning) {
    stop_other_threads();
    const int64_t wall_ns = nanoseconds_on(CLOCK_MONOTONIC) - process.start_ns;
    write_result(process.forest, wall_ns, measure_cost_ticks());
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names.
#pragma GCC visibility push(default)
extern "C" {

void __cyg_profile_func_enter(void* function, void* call_site) {
  const HookCall place{function, call_site, __builtin_return_address(0),
                       static_cast<void**>(__builtin_dwarf_cfa())};
  if (ThreadSlot* slot = own_slot != nullptr ? own_slot : register_thread()) {
    with_tree(*slot, [&place](Tree& tree) { tree.enter(place); });
  }
}

void __cyg_profile_func_exit(void* function, void* call_site) {
  const HookCall place{function, call_site, __builtin_return_address(0),
                       static_cast<void**>(__builtin_dwarf_cfa())};
  if (own_slot != nullptr && !own_slot->is_in_hook.load(std::memory_order_relaxed)) {
    with_tree(*own_slot, [&place](Tree& tree) { tree.leave(place); });
  }
}

int dlclose(void* handle) noexcept {
  const int result = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"))(handle);
  ++process.forest.unloads;
  return result;
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace phaseprof::instrument
