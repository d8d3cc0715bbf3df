#pragma once

#include <map>

#include "gate/attachments.h"

namespace phaseprof {

// The files that the gate has plans for.
//
// A file's uprobes are registered when a process first needs them, and unregistered after they have
// been idle for a while. In between runs the gate thus holds nothing that keeps a mount busy, and a
// toolchain that is installed but never run costs nothing.
class ArmedFiles {
 public:
  struct File {
    GatePlan plan;
    bool is_stale = false;     // It has changed, or been opened for writing, since it was planned.
    bool is_reported = false;  // The main process has been told that it is stale.
    bool is_refused = false;   // The kernel would not register its probes.

    Attachments::ProbesPtr probes;  // Null while they are not registered.
    Fd contents;                    // Open while they are.
    Nanos last_used{};

    bool has_changed(const FileStamp& present) const {
      return plan.is_on_overlay ? present != plan.stamp : !plan.stamp.is_unwritten_in(present);
    }
  };

  // Both arguments must outlive this. Throws if tracefs is not to be had.
  ArmedFiles(const KernelSide& kernel, Attachments& attachments);
  ArmedFiles(const ArmedFiles&) = delete;
  ArmedFiles& operator=(const ArmedFiles&) = delete;
  // All probes must have been detached from processes by now.
  ~ArmedFiles();

  // A file that is armed again with the same probes stays as it is, even if it is stale.
  File& arm(GatePlan plan);
  void replace_probes(GatePlan plan);
  void forget(const FileKey& key);
  // Null if there is no plan for it.
  File* find(const FileKey& key);

  // Whether keeping the file open can stop nobody from unmounting its file system.
  bool is_on_root(const FileStamp& file) const { return file.device == root_device_; }

  // Registers the file's probes if need be. Throws if the kernel refuses.
  const Attachments::ProbesPtr& probes_of(File& file, const Fd& contents);
  // Detaches the file's probes from every process, and marks it as stale.
  void withdraw(File& file);
  // Unregisters the probes of at most one idle file, as that is slow. Returns whether it did.
  bool release_one_idle();
  void remove_unused_definitions() const { tracefs_.remove_unused(); }

 private:
  void unregister(File& file, MissReason reason);
  Attachments::ProbesPtr register_probes(const GatePlan& plan, const Fd& contents);
  Nanos idle_limit(const File& file) const;

  const KernelSide& kernel_;
  Attachments& attachments_;
  Tracefs tracefs_;
  uint64_t root_device_;
  std::map<FileKey, File> files_;
};

}  // namespace phaseprof
