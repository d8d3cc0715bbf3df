#include "gate/armed_files.h"

#include <fcntl.h>

#include <thread>

#include "process/address_space.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// Files off the root file system are released quickly, because someone may want to unmount them.
constexpr Nanos kShortIdleTime = 2s;
constexpr Nanos kLongIdleTime = 10min;

}  // namespace

ArmedFiles::ArmedFiles(const KernelSide& kernel, Attachments& attachments)
    : kernel_(kernel),
      attachments_(attachments),
      root_device_(status_of(open_file("/", O_PATH)).st_dev) {}

ArmedFiles::~ArmedFiles() {
  // Unregister in parallel: each call waits for RCU grace periods, and concurrent calls share them.
  std::vector<std::jthread> closers;
  for (auto& [key, file] : files_) {
    if (file.probes) {
      closers.emplace_back([&uprobes = file.probes->uprobes] { uprobes.unregister(); });
    }
  }
}

ArmedFiles::File* ArmedFiles::find(const FileKey& key) {
  const auto found = files_.find(key);
  return found == files_.end() ? nullptr : &found->second;
}

ArmedFiles::File& ArmedFiles::arm(GatePlan plan) {
  File& file = files_[plan.stamp.key()];
  if (file.plan.batches != plan.batches) {
    unregister(file, MissReason::kFileChanged);
    file = {};
  }
  file.plan = std::move(plan);
  return file;
}

void ArmedFiles::replace_probes(GatePlan plan) {
  File* file = find(plan.stamp.key());
  if (file == nullptr) {
    return;
  }
  file->plan.batches = std::move(plan.batches);
  try {
    if (file->probes) {
      Attachments::ProbesPtr successor = register_probes(file->plan, file->contents);
      attachments_.replace(file->probes, successor);
      file->probes = std::move(successor);
    }
  } catch (const Error&) {
    unregister(*file, MissReason::kRefused);
  }
}

void ArmedFiles::forget(const FileKey& key) {
  if (File* file = find(key)) {
    // A changed file has been withdrawn already, so remaining probes are being evicted to make
    // room.
    unregister(*file, MissReason::kProbeLimit);
    files_.erase(key);
  }
}

Attachments::ProbesPtr ArmedFiles::register_probes(const GatePlan& plan, const Fd& contents) {
  // The kernel keeps one copy of a probed instruction for all probes at that inode and offset. If a
  // changed file is still registered through another overlay, its old instructions would be reused.
  for (auto& [key, other] : files_) {
    if (other.probes && key != plan.stamp.key() && is_same_inode(key.second, plan.stamp.inode) &&
        other.has_changed(FileStamp::of(status_of(other.contents)))) {
      withdraw(other);
    }
  }
  return std::make_shared<Attachments::Probes>(Attachments::Probes{
      plan.stamp, Uprobes(tracefs_, contents.get(), plan.batches, kernel_.handlers())});
}

const Attachments::ProbesPtr& ArmedFiles::probes_of(File& file, const Fd& contents) {
  if (!file.probes) {
    file.probes = register_probes(file.plan, contents);
    file.contents = open_file(path_of(contents.get()), O_PATH);
  }
  file.last_used = now();
  return file.probes;
}

void ArmedFiles::unregister(File& file, MissReason reason) {
  if (file.probes) {
    attachments_.detach_all(file.probes, reason);
    file.probes.reset();
    file.contents.reset();
  }
}

void ArmedFiles::withdraw(File& file) {
  unregister(file, MissReason::kFileChanged);
  file.is_stale = true;
}

Nanos ArmedFiles::idle_limit(const File& file) const {
  const bool is_harmless = is_on_root(file.plan.stamp) && status_of(file.contents).st_nlink > 0;
  return is_harmless ? kLongIdleTime : kShortIdleTime;
}

bool ArmedFiles::release_one_idle() {
  for (auto& [key, file] : files_) {
    if (file.probes && attachments_.is_in_use(file.probes)) {
      file.last_used = now();
    } else if (file.probes && now() - file.last_used > idle_limit(file)) {
      unregister(file, {});
      return true;
    }
  }
  return false;
}

}  // namespace phaseprof
