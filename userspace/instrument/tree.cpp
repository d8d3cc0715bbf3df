#include "instrument/tree.h"

#include <pthread.h>

#include <cerrno>
#include <csignal>

namespace phaseprof::instrument {
namespace {

constexpr size_t kFirstFrames = 256;

[[gnu::always_inline]] inline void add(Tally& tally, int64_t value) {
  value = std::max<int64_t>(value, 0);
  tally.sum += value;
  tally.min = std::min(tally.min, value);
  tally.max = std::max(tally.max, value);
  tally.squares += static_cast<double>(value) * static_cast<double>(value);
}

// An alternate signal stack may lie inside the thread's own stack, above calls that are still open,
// which would make those calls look finished.
bool is_on_signal_stack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

}  // namespace

void Tree::adopt() {
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  stack_size_ = 0;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* start = nullptr;
    pthread_attr_getstack(&attributes, &start, &stack_size_);
    pthread_attr_destroy(&attributes);
    stack_start_ = reinterpret_cast<uintptr_t>(start);
  }
}

void Tree::read_more(Reading& reading) {
  if (forest_.settings.has_cpu) {
    reading[1] = nanoseconds_on(cpu_clock_);
  }
  if (forest_.settings.has_peak_rss) {
    reading[2] = peak_.read();
  }
}

// Writes in place, because copying a value that was just stored would stall the CPU.
[[gnu::always_inline]] inline void Tree::read(Reading& reading) {
  reading[0] = forest_.ticker.ticks();
  reading[1] = reading[2] = 0;
  if (forest_.settings.has_cpu || forest_.settings.has_peak_rss) {
    read_more(reading);
  }
}

// Only the thread's own stack is safe to read and compare. A signal stack or a coroutine's stack
// may be anywhere, and may have been freed.
inline bool Tree::is_on_own_stack(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - stack_start_ < stack_size_;
}

inline bool Tree::has_been_left(const Frame& frame, const HookCall& entered) const {
  const HookCall& open = frame.place;
  if (frame.return_slot != nullptr && *frame.return_slot != open.call_site) {
    return true;
  }
  if (open.stack == entered.stack && open.hook_site == entered.hook_site) {
    return true;
  }
  // An inlined function shares the frame and the call site of the function that contains it, so the
  // same call site does not mean that the open call has ended.
  return open.stack <= entered.stack && open.call_site != entered.call_site &&
         is_on_own_stack(open.stack) && is_on_own_stack(entered.stack);
}

bool Tree::grow() {
  const int program_errno = errno;
  const size_t capacity = std::max(2 * capacity_, kFirstFrames);
  auto* frames = reserve<Frame>(capacity);
  if (frames != nullptr) {
    std::copy_n(frames_, depth_, frames);
    munmap(frames_, capacity_ * sizeof(Frame));
    frames_ = frames;
    capacity_ = capacity;
  }
  errno = program_errno;
  return frames != nullptr;
}

// The entry is verified again after a dlclose, because a function of another library may have been
// loaded at the same address.
Function* Tree::function_at(const void* address) {
  const Key key{this, reinterpret_cast<uintptr_t>(address)};
  const uint32_t unloads = forest_.unloads.load(std::memory_order_relaxed);
  Function* known = forest_.functions.find(key);
  if (known != nullptr && known->unloads == unloads) {
    return known;
  }
  const int program_errno = errno;
  const Symbol* symbol = forest_.symbols.locate(address);
  errno = program_errno;
  for (; known != nullptr; known = known->next) {
    if (known->key == key && known->symbol == symbol) {
      known->unloads = unloads;
      return known;
    }
  }
  if (symbol == nullptr) {
    return nullptr;
  }
  return forest_.functions.add({.key = key,
                                .symbol = symbol,
                                .unloads = unloads,
                                .next_review = forest_.settings.throttle_count});
}

// Returns null if the call is not to be recorded: it is throttled, too deep, or the table is full.
inline Path* Tree::path_of(Path& parent, const void* address) {
  Path* path = parent.latest_child;
  if (path != nullptr && path->function->key.item == reinterpret_cast<uintptr_t>(address) &&
      path->function->unloads == forest_.unloads.load(std::memory_order_relaxed)) {
    return path->function->is_throttled ? nullptr : path;
  }
  Function* function = function_at(address);
  if (function != nullptr && function->is_throttled) {
    return nullptr;
  }
  if (parent.depth >= forest_.settings.max_depth) {
    parent.is_truncated = true;
    return nullptr;
  }
  const Key key{&parent, reinterpret_cast<uintptr_t>(function)};
  path = forest_.paths.find(key);
  if (path == nullptr && function != nullptr) {
    path = forest_.paths.add(
        {.key = key, .parent = &parent, .function = function, .depth = parent.depth + 1});
  }
  if (path == nullptr) {
    parent.is_truncated = true;
    forest_.lost_calls.fetch_add(1, std::memory_order_relaxed);
  }
  return parent.latest_child = path;
}

void Tree::enter(const HookCall& place) {
  size_t alive = depth_;
  while (alive > 0 && has_been_left(frames_[alive - 1], place)) {
    --alive;
  }
  // Inlined calls share a stack frame. If one of them has ended, so have all the calls inside it.
  for (size_t at = alive;
       at > 0 && frames_[at - 1].place.stack <= place.stack && is_on_own_stack(place.stack); --at) {
    alive = has_been_left(frames_[at - 1], place) ? at - 1 : alive;
  }
  if (alive < depth_ && !is_on_signal_stack()) {
    close_down_to(alive);
  }
  if (depth_ == capacity_ && !grow()) {
    forest_.lost_calls.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  const Frame* caller = depth_ > 0 ? &frames_[depth_ - 1] : nullptr;
  Path& parent = caller != nullptr ? *caller->path : root_;
  Path* path = path_of(parent, place.function);
  const void* const* slot = caller != nullptr ? caller->place.stack - 1 : nullptr;
  Frame& frame = frames_[depth_++];
  frame.place = place;
  frame.return_slot =
      slot >= place.stack && is_on_own_stack(slot) && *slot == place.call_site ? slot : nullptr;
  frame.path = path != nullptr ? path : &parent;
  frame.is_recorded = path != nullptr;
  if (path != nullptr) {
    read(frame.start);
  }
}

void Tree::leave(const HookCall& place) {
  // A function may tail-call the exit hook, and has then already popped its frame.
  const bool has_frame = place.hook_site != place.call_site;
  size_t found = depth_;
  for (size_t at = depth_; at > 0; --at) {
    const HookCall& open = frames_[at - 1].place;
    if (open.function == place.function && open.call_site == place.call_site) {
      const bool is_deeper = has_frame && open.stack < place.stack;
      found = found == depth_ || !is_deeper ? at - 1 : found;
      if (!is_deeper) {
        break;
      }
    }
  }
  close_down_to(found);
}

void Tree::update_throttling(Function& function) const {
  function.next_review += forest_.settings.throttle_count;
  const double mean = static_cast<double>(function.ticks) / static_cast<double>(function.calls);
  function.is_throttled =
      function.is_throttled || mean * forest_.ticker.nanoseconds_per_tick() <
                                   static_cast<double>(forest_.settings.throttle_ns);
}

inline void Tree::close_down_to(size_t depth) {
  for (; depth_ > depth; --depth_) {
    const Frame& frame = frames_[depth_ - 1];
    if (!frame.is_recorded) {
      continue;
    }
    Reading end;
    read(end);
    const int64_t ticks = end[0] - frame.start[0];
    Path& path = *frame.path;
    ++path.count;
    add(path.tallies[0], ticks);
    if (forest_.settings.has_cpu || forest_.settings.has_peak_rss) {
      add(path.tallies[1], end[1] - frame.start[1]);
      add(path.tallies[2], end[2] - frame.start[2]);
    }
    path.function->ticks += ticks;
    if (++path.function->calls == path.function->next_review) {
      update_throttling(*path.function);
    }
  }
}

void Tree::close_all() {
  close_down_to(0);
}

void Tree::restart(bool is_running) {
  if (!is_running) {
    depth_ = 0;
    return;
  }
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  for (Frame& frame : std::span(frames_, depth_)) {
    read(frame.start);
  }
}

}  // namespace phaseprof::instrument
