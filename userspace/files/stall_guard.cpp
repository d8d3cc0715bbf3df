#include "files/stall_guard.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "base/text.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// A deadline is counted in steps, so that time for which we were stopped does not use it up.
constexpr Nanos kStep = 100ms;
constexpr Nanos kHelperIdleTime = 30s;
// The threads that wait for a helper have this priority, so it must not queue behind the build.
constexpr int kHelperNiceness = -15;
// A device that always answers just in time, or just too late, would keep its callers waiting
// nearly all the time. So each slow operation adds a multiple of its wait to a debt, which shrinks
// as time passes. Once the debt exceeds kMaxDebt, operations are refused until it is zero, which
// leaves enough allowance to finish reading a file.
constexpr Nanos kSlowWait = 500ms;
constexpr int kDebtPerWait = 4;
constexpr Nanos kMaxDebt = 12s;
constexpr size_t kMaxUnclosed = 4096;
constexpr Nanos kWarningInterval = 10min;

// One hung file system can block many processes, so they share one debt and one warning.
Subject account_of(Subject subject) {
  return subject.kind == Subject::Kind::kProcess ? process_subject(0) : subject;
}

bool is_in_guarded_range(int descriptor) {
  return descriptor >= first_guarded_descriptor();
}

Fd copy_in_guarded_range(const Fd& file) {
  return Fd(fcntl(file.get(), F_DUPFD_CLOEXEC, first_guarded_descriptor()));
}

// A thread that waits in close() for a FUSE daemon cannot be killed, and the process then cannot
// exit. So the waiting is done first, in a call that can be killed. A low descriptor must leave the
// table at once instead, or new children would inherit it.
void close_when_answering(int descriptor) {
  if (is_in_guarded_range(descriptor) && (fcntl(descriptor, F_GETFL) & O_PATH) == 0) {
    wait_for_server(descriptor);
  }
  ::close(descriptor);
}

}  // namespace

class StallGuard::GuardedFile : public FileGuard {
 public:
  GuardedFile(std::shared_ptr<StallGuard> guard, Subject subject, std::string name)
      : guard_(std::move(guard)), subject_(subject), name_(std::move(name)) {}

  bool run(std::function<void()> operation) override {
    return guard_->run_task(subject_, name_, std::move(operation));
  }
  void close(int descriptor) override { guard_->close_later(subject_, descriptor); }

 private:
  std::shared_ptr<StallGuard> guard_;
  Subject subject_;
  std::string name_;
};

Fd move_to_guarded_range(Fd file) {
  Fd moved = file ? copy_in_guarded_range(file) : Fd();
  return moved ? std::move(moved) : std::move(file);
}

StallGuard::StallGuard(std::optional<Confinement> confinement)
    : confinement_(std::move(confinement)), own_root_(place_of(open_file("/", O_PATH).get())) {}

// On btrfs and overlayfs the files of one mount may report several devices.
bool StallGuard::is_direct(int descriptor) const {
  const FilePlace place = place_of(descriptor);
  return place.device == own_root_.device || place.mount == own_root_.mount;
}

Fd StallGuard::adopt(Fd file) {
  if (!file || file.guard() || is_direct(file.get())) {
    return file;
  }
  const Subject device{Subject::Kind::kDevice, place_of(file.get()).device};
  const std::string name = name_of(file.get());
  return adopt(device, name, std::move(file));
}

Fd StallGuard::adopt(Subject subject, const std::string& name, Fd file) {
  if (!file) {
    return file;
  }
  Fd guarded(std::move(file), std::make_shared<GuardedFile>(shared_from_this(), subject, name));
  Fd moved = is_in_guarded_range(guarded.get()) ? Fd() : duplicate(guarded);
  return moved ? std::move(moved) : std::move(guarded);
}

bool StallGuard::is_stalled(Subject subject) {
  const Lock lock(mutex_);
  return refuses(subject);
}

bool StallGuard::refuses(Subject subject) const {
  const auto backlog = backlogs_.find(subject);
  if (backlog != backlogs_.end() &&
      (backlog->second.overdue > 0 || backlog->second.to_close.size() > kMaxUnclosed)) {
    return true;
  }
  const auto debt = debts_.find(account_of(subject));
  return debt != debts_.end() && debt->second.is_excessive && now() < debt->second.paid_at;
}

bool StallGuard::run_task(Subject subject, const std::string& name, std::function<void()> task) {
  const auto call = std::make_shared<Call>();
  // The task may own guarded descriptors, so it must be destroyed outside the lock.
  const auto owned = std::make_shared<std::function<void()>>(std::move(task));
  const auto job = [this, subject, call, owned] {
    std::exchange(*owned, nullptr)();
    const Lock lock(mutex_);
    call->has_ended = true;
    call->ended.notify_one();
    if (call->is_overdue) {
      --backlogs_[subject].overdue;
      advance(subject);
    }
  };
  Lock lock(mutex_);
  if (refuses(subject) || !start(job)) {
    warn(subject, name);
    return false;
  }
  Nanos waited{};
  while (waited < kDeadline &&
         !call->ended.wait_for(mutex_, kStep, [&] { return call->has_ended; })) {
    waited += kStep;
  }
  if (waited >= kSlowWait) {
    charge(subject, waited);
  }
  if (!call->has_ended) {
    call->is_overdue = true;
    ++backlogs_[subject].overdue;
    warn(subject, name);
  }
  return call->has_ended;
}

void StallGuard::charge(Subject subject, Nanos waited) {
  std::erase_if(debts_, [time = now()](const auto& debt) { return debt.second.paid_at < time; });
  Debt& debt = debts_.try_emplace(account_of(subject), Debt{now()}).first->second;
  debt.paid_at += waited * kDebtPerWait;
  debt.is_excessive = debt.is_excessive || debt.paid_at - now() > kMaxDebt;
}

void StallGuard::warn(Subject subject, const std::string& name) {
  const bool is_process = subject.kind == Subject::Kind::kProcess;
  const Subject cause =
      is_process ? account_of(subject) : Subject{Subject::Kind::kDevice, subject.id};
  // A stall that simply goes on keeps its entry fresh, and so is not reported again.
  const auto [entry, is_new] = warned_at_.try_emplace(cause, now());
  if (!is_new && now() - std::exchange(entry->second, now()) < kWarningInterval) {
    return;
  }
  std::erase_if(warned_at_,
                [](const auto& each) { return now() - each.second > kWarningInterval; });
  warnings_.push_back(
      is_process
          ? fmt::format("{} does not answer, probably because that process waits for a hung file "
                        "system; its stacks are incomplete until it goes on",
                        printable(name))
          : fmt::format("the file system of {} does not answer; stacks through its files show "
                        "[no file] until it does",
                        printable(name)));
}

std::vector<std::string> StallGuard::take_warnings() {
  const Lock lock(mutex_);
  return std::exchange(warnings_, {});
}

void StallGuard::close_later(Subject subject, int descriptor) {
  const Lock lock(mutex_);
  backlogs_[subject].to_close.push_back(descriptor);
  advance(subject);
}

// Nothing is closed while an operation is overdue, as that may still use the descriptor's number.
void StallGuard::advance(Subject subject) {
  Backlog& backlog = backlogs_[subject];
  if (backlog.overdue > 0 || backlog.is_closing) {
    return;
  }
  if (backlog.to_close.empty()) {
    backlogs_.erase(subject);
    backlog_ended_.notify_all();
  } else {
    backlog.is_closing = start([this, subject] { close_backlog(subject); });
  }
}

void StallGuard::close_backlog(Subject subject) {
  Lock lock(mutex_);
  Backlog& backlog = backlogs_[subject];
  while (backlog.overdue == 0 && !backlog.to_close.empty()) {
    const int descriptor = backlog.to_close.front();
    backlog.to_close.pop_front();
    lock.unlock();
    close_when_answering(descriptor);
    lock.lock();
  }
  backlog.is_closing = false;
  advance(subject);
}

// Returns false if no helper is free and no other can be started.
bool StallGuard::start(std::function<void()> job) {
  if (jobs_.size() >= idle_helpers_) {
    if (helpers_ >= kMaxHelpers) {
      return false;
    }
    try {
      std::thread([self = shared_from_this()] { self->serve(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++helpers_;
    ++idle_helpers_;
  }
  jobs_.push_back(std::move(job));
  has_jobs_.notify_one();
  return true;
}

void StallGuard::serve() {
  pthread_setname_np(pthread_self(), "files");
  setpriority(PRIO_PROCESS, gettid(), kHelperNiceness);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  Lock lock(mutex_);
  const auto should_wake = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !jobs_.empty() || is_finished_;
  };
  while (has_jobs_.wait_for(mutex_, kHelperIdleTime, should_wake) && !jobs_.empty()) {
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_helpers_;
    lock.unlock();
    job();
    lock.lock();
    ++idle_helpers_;
    // Some descriptors may have found no helper to close them.
    if (helpers_ >= kMaxHelpers) {
      for (auto each = backlogs_.begin(); each != backlogs_.end();) {
        advance((each++)->first);
      }
    }
  }
  --idle_helpers_;
  --helpers_;
}

void StallGuard::finish() {
  Lock lock(mutex_);
  if (!backlog_ended_.wait_for(mutex_, kDeadline, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return backlogs_.empty();
      })) {
    heir_ = std::make_unique<DescriptorHeir>();
  }
  is_finished_ = true;
  has_jobs_.notify_all();
}

}  // namespace phaseprof
