#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "base/clock.h"
#include "base/mutex.h"
#include "files/stall_guard.h"
#include "model/code_file.h"

namespace phaseprof {

// The root directories that targets have had lately. Any thread may use it.
class RootTable {
 public:
  explicit RootTable(const std::optional<Confinement>& confinement = std::nullopt);
  RootTable(const RootTable&) = delete;
  RootTable& operator=(const RootTable&) = delete;
  ~RootTable();

  // Opens the root through `pid` if it is not open yet. Returns null if that process has exited or
  // changed its root.
  std::shared_ptr<const Root> find(RootKey key, int pid);

  // Holding a root keeps its mounts busy.
  void release_unused_since(Nanos time);

  // Whether that root stays open for good, so that no process is needed to open it through. That is
  // so for our own, and for the host's, which under systemd is in another mount namespace.
  bool is_permanent(RootKey key) const { return key == own_key_ || key == host_key_; }

  RootKey own_key() const { return own_key_; }
  const std::shared_ptr<const Root>& own() const { return own_; }
  StallGuard& guard() const { return *guard_; }

 private:
  struct Held {
    std::shared_ptr<const Root> root;
    Nanos last_used{};
  };

  std::shared_ptr<StallGuard> guard_;
  std::shared_ptr<const Root> own_;
  RootKey own_key_;
  std::optional<RootKey> host_key_;
  Mutex mutex_;
  absl::flat_hash_map<RootKey, Held> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace phaseprof
