// The call tree of one thread.
//
// Calls do not always return: longjmp skips the exit hook, and so does an exception in code from
// clang. So each open call keeps where its stack frame is, and it is closed when a later hook finds
// that the frame has gone.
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
  uint32_t unloads = 0;  // How many files had been unloaded when it was last seen there.
  bool is_throttled = false;
  int64_t calls = 0;
  int64_t ticks = 0;
  int64_t next_review = 0;
};

struct Path {
  Key key;  // The caller's path, and the function.
  Path* next = nullptr;
  Path* parent = nullptr;  // Null only for a tree's root, which is no call.
  Function* function = nullptr;
  Path* latest_child = nullptr;
  int64_t count = 0;
  std::array<Tally, 3> tallies;
  int32_t depth = -1;
  int32_t position = -1;  // In the result.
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

// What a hook knows of the function that called it.
struct Place {
  const void* function = nullptr;
  const void* call_site = nullptr;
  const void* hook_site = nullptr;
  const void* const* stack = nullptr;  // Its stack pointer.
};

class Tree {
 public:
  explicit Tree(Forest& forest) : forest_(forest) {}

  // For the calling thread, which may take over the tree of one that has ended.
  void adopt();
  void enter(const Place& place);
  void leave(const Place& place);
  // Ends the open calls now.
  void close_all();
  // For the child of a fork: the open calls start now, or belong to a thread that is not there.
  void restart(bool is_running);

 private:
  struct Frame {
    Place place;
    const void* const* return_slot;  // Where the call site is on the stack, if that is known.
    Path* path;                      // Its own, or that of the nearest call that is recorded.
    bool is_recorded;
    Reading start;
  };

  void read_more(Reading& reading);
  void read(Reading& reading);
  bool is_on_own_stack(const void* address) const;
  bool has_gone(const Frame& frame, const Place& entered) const;
  bool grow();
  Function* function_at(const void* address);
  Path* path_of(Path& parent, const void* address);
  void close_down_to(size_t depth);
  void review(Function& function) const;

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
