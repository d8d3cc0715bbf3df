#include "probes/probe_table.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "probes/late_closing.h"

namespace phaseprof {
namespace {

sigset_t break_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGIO);
  return set;
}

bool is_being_broken(const ProbedFile& file) {
  return fcntl(file.contents.get(), F_GETLEASE) != F_RDLCK;
}

// When the file was last written, on our clock: no earlier process can have run this version.
Nanos written_at(const ProbedFile& file) {
  return to_nanos(file.status.st_ctim) - now(CLOCK_REALTIME) + now();
}

}  // namespace

ProbeTable::ProbeTable(const Programs& programs, bool use_multi, Report report)
    : report_(std::move(report)), uprobes_(programs, use_multi) {
  std::promise<pid_t> started;
  std::future<pid_t> id = started.get_future();
  keeper_ = std::jthread([this, started = std::move(started)](const std::stop_token& stop) mutable {
    const sigset_t signals = break_signal();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    pthread_setname_np(pthread_self(), "leases");
    started.set_value(gettid());
    answer_breaks(stop);
  });
  keeper_tid_ = id.get();
}

ProbeTable::~ProbeTable() {
  suspend();
  keeper_.request_stop();
  stopping_.signal();
}

void ProbeTable::answer_breaks(const std::stop_token& stop) {
  const sigset_t signals = break_signal();
  const Fd breaks(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  std::array<pollfd, 2> sources = {
      {{breaks.get(), POLLIN, 0}, {stopping_.descriptor(), POLLIN, 0}}};
  while (!stop.stop_requested()) {
    // Without its signal descriptor this thread must still answer, so it looks now and then.
    poll(sources.data(), sources.size(), breaks ? -1 : 100);
    read_rest(breaks.get(), sizeof(signalfd_siginfo));
    const std::scoped_lock lock(mutex_);
    std::vector<FilePtr> broken;
    std::ranges::copy_if(leased_, std::back_inserter(broken),
                         [](const FilePtr& file) { return is_being_broken(*file); });
    release_locked(broken, MissReason::kFileChanged);
  }
}

bool ProbeTable::lease(const FilePtr& file) {
  const std::scoped_lock lock(mutex_);
  const f_owner_ex owner{F_OWNER_TID, keeper_tid_};
  errno = EAGAIN;
  if (Fd holder = file->lease || is_suspended_ ? Fd() : keep_open_past_probes(file->contents);
      holder && fcntl(file->contents.get(), F_SETOWN_EX, &owner) == 0 &&
      fcntl(file->contents.get(), F_SETLEASE, F_RDLCK) == 0) {
    file->lease = std::move(holder);
    leased_.push_back(file);
  }
  return static_cast<bool>(file->lease);
}

bool ProbeTable::is_leased(const ProbedFile& file) {
  const std::scoped_lock lock(mutex_);
  return static_cast<bool>(file.lease);
}

void ProbeTable::follow(int pid) {
  const std::scoped_lock lock(mutex_);
  uprobes_.follow(pid);
}

size_t ProbeTable::sites() {
  const std::scoped_lock lock(mutex_);
  size_t count = 0;
  for (const FilePtr& file : leased_) {
    for (const GroupPtr& group : file->groups) {
      count += file->attached.contains(group->id) ? group->sites.size() : 0;
    }
  }
  return count;
}

Uprobes::Failures ProbeTable::attach(const std::vector<Planned>& plans) {
  const std::scoped_lock lock(mutex_);
  std::vector<Uprobes::Request> requests;
  for (const auto& [file, groups, obstacle, too_hot] : plans) {
    // A lease that was broken while the file was being read makes the plan worthless.
    const bool is_safe = file->lease && !is_being_broken(*file);
    for (const GroupPtr& group : groups) {
      report_({ProbeEvent::Kind::kWanted, group, written_at(*file)});
      if (too_hot.contains(group->id)) {
        report_({ProbeEvent::Kind::kDetached, group, {}, MissReason::kOverBudget});
      } else if (obstacle || !is_safe || group->sites.empty()) {
        const MissReason reason = is_safe ? MissReason::kRefused : MissReason::kFileChanged;
        report_({ProbeEvent::Kind::kDetached, group, {}, obstacle.value_or(reason)});
      } else {
        requests.push_back({file->contents.get(), group});
        file->attached.insert(group->id);
      }
    }
    for (const GroupPtr& earlier : std::exchange(file->groups, groups)) {
      report_({ProbeEvent::Kind::kRetired, earlier});
    }
  }
  Uprobes::Failures failures = uprobes_.attach(requests);
  for (const Uprobes::Request& request : requests) {
    if (!failures.contains(request.group->id)) {
      report_({ProbeEvent::Kind::kAttached, request.group});
    }
  }
  report_detached(failures);
  return failures;
}

void ProbeTable::report_detached(const Uprobes::Failures& failures) {
  for (const FilePtr& file : leased_) {
    for (const GroupPtr& group : file->groups) {
      if (failures.contains(group->id)) {
        file->attached.erase(group->id);
        report_({ProbeEvent::Kind::kDetached, group, {}, MissReason::kRefused});
      }
    }
  }
}

void ProbeTable::detach_locked(const std::set<GroupId>& groups, MissReason reason) {
  for (const FilePtr& file : leased_) {
    for (const GroupPtr& group : file->groups) {
      if (groups.contains(group->id) && file->attached.erase(group->id) != 0) {
        report_({ProbeEvent::Kind::kDetached, group, {}, reason});
      }
    }
  }
  report_detached(uprobes_.detach(groups));
}

void ProbeTable::release_locked(const std::vector<FilePtr>& files,
                                std::optional<MissReason> reason) {
  std::set<GroupId> groups;
  for (const FilePtr& file : files) {
    groups.insert(file->attached.begin(), file->attached.end());
    if (!reason) {
      file->attached.clear();
      for (const GroupPtr& group : std::exchange(file->groups, {})) {
        report_({ProbeEvent::Kind::kRetired, group});
      }
    }
  }
  detach_locked(groups, reason.value_or(MissReason::kFileChanged));
  for (const FilePtr& file : files) {
    if (std::exchange(file->lease, {})) {
      fcntl(file->contents.get(), F_SETLEASE, F_UNLCK);
      std::erase(leased_, file);
    }
  }
}

void ProbeTable::release(const std::vector<FilePtr>& files, std::optional<MissReason> reason) {
  const std::scoped_lock lock(mutex_);
  release_locked(files, reason);
}

void ProbeTable::retire(const std::set<GroupId>& groups) {
  const std::scoped_lock lock(mutex_);
  for (const FilePtr& file : leased_) {
    std::erase_if(file->groups, [&](const GroupPtr& group) {
      const bool is_going = groups.contains(group->id) && file->attached.erase(group->id) != 0;
      if (is_going) {
        report_({ProbeEvent::Kind::kRetired, group});
      }
      return is_going;
    });
  }
  report_detached(uprobes_.detach(groups));
}

void ProbeTable::suspend() {
  const std::scoped_lock lock(mutex_);
  is_suspended_ = true;
  release_locked(std::vector(leased_), MissReason::kSuspended);
}

void ProbeTable::resume() {
  const std::scoped_lock lock(mutex_);
  is_suspended_ = false;
}

void ProbeTable::audit(Nanos since,
                       const std::function<bool(const ProbeGroup&, uint64_t hits)>& is_too_hot) {
  const std::scoped_lock lock(mutex_);
  std::set<GroupId> too_hot;
  for (const FilePtr& file : leased_) {
    for (const GroupPtr& group : file->groups) {
      if (!file->attached.contains(group->id) || group->marker.kind == MarkerKind::kAllocator) {
        continue;
      }
      const Uprobes::Counts counts = uprobes_.take_counts(group->id);
      if (counts.lost > 0) {
        report_({ProbeEvent::Kind::kLostHits, group, since});
      }
      // A call tree has throttling in place of a budget.
      if (group->marker.kind != MarkerKind::kCalls && is_too_hot(*group, counts.hits)) {
        too_hot.insert(group->id);
      }
    }
  }
  detach_locked(too_hot, MissReason::kOverBudget);
}

}  // namespace phaseprof
