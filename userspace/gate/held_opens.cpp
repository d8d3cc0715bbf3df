#include "gate/held_opens.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "gate/late_closing.h"

namespace phaseprof {
namespace {

constexpr uint64_t kEvents = FAN_OPEN_PERM | FAN_CLOSE_WRITE;

// The file is named by a path, because fanotify does not take a descriptor opened with O_PATH.
int change_mark(const Fd& group, unsigned action, uint64_t events, const Fd& file) {
  return fanotify_mark(group.get(), action, events, AT_FDCWD, path_of(file.get()).c_str());
}

}  // namespace

HeldOpens::HeldOpens()
    : group_(fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK | FAN_REPORT_TID |
                               FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS,
                           O_RDONLY | O_LARGEFILE | O_CLOEXEC)) {
  if (!group_) {
    throw Error("cannot use fanotify: " + errno_text(errno),
                errno == EPERM ? "grant CAP_SYS_ADMIN, and allow its system calls"
                               : "boot a kernel with CONFIG_FANOTIFY_ACCESS_PERMISSIONS=y");
  }
  last_reference_ = close_one_round_later(group_);
}

bool HeldOpens::try_guard(const Fd& file) const {
  return change_mark(group_, FAN_MARK_ADD, kEvents, file) == 0;
}

void HeldOpens::guard(const Fd& file) const {
  if (!try_guard(file)) {
    throw Error("fanotify cannot guard it: " + errno_text(errno),
                "use a local file system, and a kernel with CONFIG_FANOTIFY_ACCESS_PERMISSIONS=y");
  }
}

void HeldOpens::watch_only_writes(const Fd& file) const {
  change_mark(group_, FAN_MARK_REMOVE, FAN_OPEN_PERM, file);
}

void HeldOpens::stop_guarding(const Fd& file) const {
  change_mark(group_, FAN_MARK_REMOVE, kEvents, file);
}

// If a listener throws, the open stays held until the gate has exited and its probes are gone.
bool HeldOpens::handle_next(const Listeners& listeners) const {
  fanotify_event_metadata event{};
  if (read(group_.get(), &event, sizeof(event)) != sizeof(event)) {
    return false;
  }
  const Fd file(event.fd);
  if ((event.mask & FAN_OPEN_PERM) != 0) {
    listeners.on_open(file, event.pid);
    const fanotify_response allow{event.fd, FAN_ALLOW};
    write_all(group_.get(), {reinterpret_cast<const char*>(&allow), sizeof(allow)});
  } else if (file) {
    listeners.on_written(file);
  }
  return true;
}

}  // namespace phaseprof
