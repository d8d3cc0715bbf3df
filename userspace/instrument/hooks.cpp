// The hooks of -finstrument-functions, and the life of the trees behind them: a thread's first
// call, its end, fork, dlclose and exit. A process that calls no hook does nothing here.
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

// A thread that ends leaves its lane to a later one, so that memory does not follow their number.
struct Lane {
  Tree tree;
  Lane* next = nullptr;
  std::atomic<bool> is_taken = true;
  std::atomic<bool> is_in_hook = false;
};

// The hooks take no context, so this is global.
struct Process {
  Forest forest;
  std::atomic<Stage> stage = Stage::kUnused;
  std::atomic<Lane*> lanes = nullptr;
  pthread_key_t thread_end = 0;
  int64_t start_ns = 0;
};

constinit Process process;
constinit thread_local Lane* own_lane = nullptr;
constinit thread_local bool is_joining = false;

// A hook may be entered again, from a signal handler or from an instrumented malloc.
template <typename Work>
void with_tree(Lane& lane, const Work& work) {
  if (lane.is_in_hook.load(std::memory_order_relaxed)) {
    process.forest.lost_calls.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  lane.is_in_hook.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (process.stage.load(std::memory_order_relaxed) == Stage::kRunning) {
    work(lane.tree);
  }
  lane.is_in_hook.store(false, std::memory_order_release);
}

void on_thread_end(void* /*lane*/) {
  Lane& lane = *own_lane;
  with_tree(lane, [](Tree& tree) { tree.close_all(); });
  own_lane = nullptr;
  lane.is_taken = false;
}

// The child counts only its own calls.
void on_fork_child() {
  for (Path& path : process.forest.paths.all()) {
    path.count = 0;
    path.tallies = {};
  }
  for (Lane* lane = process.lanes; lane != nullptr; lane = lane->next) {
    lane->tree.restart(lane == own_lane);
    lane->is_taken = lane == own_lane;
    lane->is_in_hook = lane == own_lane && lane->is_in_hook;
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

Lane* take_lane() {
  for (Lane* lane = process.lanes; lane != nullptr; lane = lane->next) {
    if (!lane->is_taken.exchange(true)) {
      return lane;
    }
  }
  Lane* lane = reserve<Lane>(1);
  if (lane != nullptr) {
    new (lane) Lane{Tree(process.forest)};
    while (!process.lanes.compare_exchange_weak(lane->next, lane)) {
    }
  }
  return lane;
}

[[gnu::cold]] Lane* join() {
  if (is_joining) {
    return nullptr;
  }
  is_joining = true;
  const int program_errno = errno;
  if (Stage unused = Stage::kUnused;
      process.stage.compare_exchange_strong(unused, Stage::kStarting)) {
    start();
  }
  while (process.stage == Stage::kStarting) {
    sched_yield();
  }
  if (Lane* lane = process.stage == Stage::kRunning ? take_lane() : nullptr) {
    lane->tree.adopt();
    pthread_setspecific(process.thread_end, lane);
    own_lane = lane;
  }
  errno = program_errno;
  is_joining = false;
  return own_lane;
}

// A hook does not fence, so another thread is given time to see that the process has ended.
void stop_other_threads() {
  constexpr timespec kPause{0, 1'000'000};
  int pauses_left = 1000;
  for (Lane* lane = process.lanes; lane != nullptr; lane = lane->next) {
    const bool is_other = lane != own_lane && lane->is_taken;
    while (is_other && (pauses_left == 1000 || lane->is_in_hook) && pauses_left > 0) {
      nanosleep(&kPause, nullptr);
      --pauses_left;
    }
    lane->tree.close_all();
  }
}

// What a recorded call costs, on a tree that is then left out of the result.
double measure_cost_ticks() {
  constexpr int kCalls = 500;
  Forest& forest = process.forest;
  forest.settings.throttle_count = 0;
  const size_t paths = forest.paths.all().size();
  const int64_t lost_calls = forest.lost_calls;
  Tree tree(forest);
  tree.adopt();
  const Place place{.function = reinterpret_cast<const void*>(&join), .hook_site = &tree};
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
  const Place place{function, call_site, __builtin_return_address(0),
                    static_cast<void**>(__builtin_dwarf_cfa())};
  if (Lane* lane = own_lane != nullptr ? own_lane : join()) {
    with_tree(*lane, [&place](Tree& tree) { tree.enter(place); });
  }
}

void __cyg_profile_func_exit(void* function, void* call_site) {
  const Place place{function, call_site, __builtin_return_address(0),
                    static_cast<void**>(__builtin_dwarf_cfa())};
  if (own_lane != nullptr && !own_lane->is_in_hook.load(std::memory_order_relaxed)) {
    with_tree(*own_lane, [&place](Tree& tree) { tree.leave(place); });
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
