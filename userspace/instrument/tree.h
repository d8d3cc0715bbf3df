// The call tree of one thread.
//
// Calls do not always return: longjmp skips the exit hook, and so does an exception in code
// compiled by clang. So each open call remembers where its stack frame is, and the call is closed
// when a later hook finds that the frame no longer exists.
#pragma once

#include "instrument/peak_rss.h"
#include "instrument/registry.h"
#include "instrument/settings.h"
#include "instrument/symbols.h"
#include "instrument/ticker.h"

namespace phaseprof::instrument {

// Wall time in ticks, CPU time in nanoseconds, and the peak of RSS in bytes.
using Reading = std::array<int64_t, 3>;

struct Tally {
  int64_t sum = 0;
  int64_t min = INT64_MAX;
  int64_t max = 0;
  double squares = 0;
};

struct Function {
  Key key;  // The tree, and the address.
  Function* next = nullptr;
  const Symbol* symbol = nullptr;
  uint32_t unloads = 0;  // The value of Forest::unloads when `symbol` was last verified.
  bool is_throttled = false;
  int64_t calls = 0;
  int64_t ticks = 0;
  int64_t next_review = 0;
};

struct Path {
  Key key;  // The caller's path, and the function.
  Path* next = nullptr;
  Path* parent = nullptr;  // Null only for a tree's root, which stands for no function.
  Function* function = nullptr;
  Path* latest_child = nullptr;
  int64_t count = 0;
  std::array<Tally, 3> tallies;
  int32_t depth = -1;
  int32_t position = -1;  // The path's index in the written result.
  bool is_truncated = false;
};

// What all threads share.
struct Forest {
  Settings settings;
  Ticker ticker;
  Symbols symbols;
  Registry<Function, 1 << 20> functions;
  Registry<Path, 1 << 20> paths;
  std::atomic<uint32_t> unloads = 0;
  std::atomic<int64_t> lost_calls = 0;
};

// What a hook knows about the instrumented function that called it.
struct HookCall {
  const void* function = nullptr;
  const void* call_site = nullptr;
  const void* hook_site = nullptr;
  const void* const* stack = nullptr;  // The function's stack pointer.
};

class Tree {
 public:
  explicit Tree(Forest& forest) : forest_(forest) {}

  // Binds the tree to the calling thread. It may have belonged to a thread that has ended.
  void adopt();
  void enter(const HookCall& place);
  void leave(const HookCall& place);
  // Ends the open calls now.
  void close_all();
  // Called in the child of a fork. If `is_running`, this is the forking thread's tree, and its open
  // calls are timed from now. Otherwise its thread does not exist in the child, and they are
  // dropped.
  void restart(bool is_running);

 private:
  struct Frame {
    HookCall place;
    const void* const* return_slot;  // The stack slot of the return address, or null if unknown.
    // This call's path or, if the call is not recorded, that of its nearest recorded caller.
    Path* path;
    bool is_recorded;
    Reading start;
  };

  void read_more(Reading& reading);
  void read(Reading& reading);
  bool is_on_own_stack(const void* address) const;
  bool has_been_left(const Frame& frame, const HookCall& entered) const;
  bool grow();
  Function* function_at(const void* address);
  Path* path_of(Path& parent, const void* address);
  void close_down_to(size_t depth);
  void update_throttling(Function& function) const;

  Forest& forest_;
  Path root_;
  PeakRss peak_;
  Frame* frames_ = nullptr;
  size_t depth_ = 0;
  size_t capacity_ = 0;
  uintptr_t stack_start_ = 0;
  size_t stack_size_ = 0;
  clockid_t cpu_clock_ = 0;
};

}  // namespace phaseprof::instrument
