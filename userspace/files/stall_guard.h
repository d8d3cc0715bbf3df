// Keeps a file system that has stopped answering from stopping the profiler.
//
// Any system call on a FUSE or NFS file can block for as long as the daemon or the server is away,
// and none of them takes a timeout. So the call is made on a helper thread, and the caller waits
// for about a second. If that passes, the device counts as stalled: further operations on it fail
// at once, until the stuck one returns. A hung device thus costs each calling thread one wait, and
// holds one helper thread for each of them.
//
//   std::optional<Fd> file = guard.run(process_subject(pid), path, [path] { return open_it(path);
//   });
//
// Files on our own root's device are used directly. Every other device is guarded, because even
// overlayfs or a loop device may lie on top of FUSE.
#pragma once

#include <compare>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/deadline.h"
#include "base/mutex.h"
#include "files/confinement.h"
#include "files/descriptor_heir.h"
#include "files/identity.h"

namespace phaseprof {

// What an operation may have to wait for. Each subject stalls and recovers by itself.
struct Subject {
  enum class Kind : uint8_t {
    kDevice,   // The files of a device. The id is FilePlace::device.
    kLookups,  // Path lookups that start on a device, but may follow a link to any other.
    kProcess,  // A process's files in /proc. The id is its pid.
    kRoot,     // A root directory and its mount namespace. The id is the RootKey.
  };

  Kind kind = Kind::kDevice;
  uint64_t id = 0;

  auto operator<=>(const Subject&) const = default;
};

inline Subject process_subject(int pid) {
  return {Subject::Kind::kProcess, static_cast<uint64_t>(pid)};
}

// Any thread may use it. It must be owned by a shared_ptr, as stuck helpers outlive its users.
class StallGuard : public std::enable_shared_from_this<StallGuard> {
 public:
  static constexpr Nanos kDeadline = std::chrono::seconds(1);
  // When this many helpers are stuck, every guarded operation fails at once.
  static constexpr size_t kMaxHelpers = 256;

  explicit StallGuard(std::optional<Confinement> confinement = std::nullopt);

  // Every open of a target's file goes through a guard, so the guard carries this to all of them.
  const std::optional<Confinement>& confinement() const { return confinement_; }
  bool may_show(int pid) const { return !confinement_ || confinement_->may_show(pid); }

  // Returns the result of `operation()`, or no value if the subject is stalled or stalls now. The
  // operation may outlive this call, so it must capture everything by value. `name` is the path
  // that a warning gives.
  template <typename Operation>
  auto run(Subject subject, const std::string& name, Operation operation) {
    return result_in_time(
        [&](std::function<void()> task) { return run_task(subject, name, std::move(task)); },
        std::move(operation));
  }

  // Gives a descriptor a guard, unless it has one or is on our root's device. Destroying the result
  // never blocks, and with_deadline() works on it. Its number may differ from that of `file`.
  Fd adopt(Fd file);
  // The same, whatever the device.
  Fd adopt(Subject subject, const std::string& name, Fd file);
  // Closes any descriptor without blocking.
  void close(Fd file) { adopt(std::move(file)); }

  bool is_direct(int descriptor) const;
  bool is_stalled(Subject subject);

  // A device that stalls is reported once, and again only if it stalls ten minutes later.
  std::vector<std::string> take_warnings();

  // Waits briefly for descriptors to be closed, and sees to it that the process can exit even if
  // some could not be. Call it when the guarded descriptors have been destroyed.
  void finish();

 private:
  class GuardedFile;

  // What is outstanding for one subject. There is no entry while nothing is.
  struct Backlog {
    size_t overdue = 0;  // Operations that their callers have given up on.
    std::deque<int> to_close;
    bool is_closing = false;
  };

  // The time that a subject must rest to make up for its slow operations.
  struct Debt {
    Nanos paid_at{};
    bool is_excessive = false;
  };

  struct Call {
    Condition ended;
    bool has_ended = false;
    bool is_overdue = false;
  };

  bool run_task(Subject subject, const std::string& name, std::function<void()> task);
  void close_later(Subject subject, int descriptor);
  void close_backlog(Subject subject);
  void serve();

  bool refuses(Subject subject) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool start(std::function<void()> job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void advance(Subject subject) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void charge(Subject subject, Nanos waited) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void warn(Subject subject, const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::optional<Confinement> confinement_;
  FilePlace own_root_;
  Mutex mutex_;
  Condition has_jobs_;
  Condition backlog_ended_;
  std::deque<std::function<void()>> jobs_ ABSL_GUARDED_BY(mutex_);
  size_t helpers_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t idle_helpers_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_finished_ ABSL_GUARDED_BY(mutex_) = false;
  std::map<Subject, Backlog> backlogs_ ABSL_GUARDED_BY(mutex_);
  std::map<Subject, Debt> debts_ ABSL_GUARDED_BY(mutex_);
  std::map<Subject, Nanos> warned_at_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> warnings_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<DescriptorHeir> heir_ ABSL_GUARDED_BY(mutex_);
};

// Renumbers a descriptor to first_guarded_descriptor() or above, if there is room. That closes the
// old number, so it may block. Do it in the same guarded operation that opened the file.
Fd move_to_guarded_range(Fd file);

}  // namespace phaseprof
