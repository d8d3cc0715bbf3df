#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "files/stall_guard.h"
#include "model/rows.h"

namespace phaseprof {

struct OwnerRules {
  bool unit = false;
  bool container = false;
  bool pod = false;
  bool pod_namespace = false;
  // Kubernetes makes a folder named NAMESPACE_POD_UID here before it starts a pod's containers.
  std::string pod_logs = "/var/log/pods";
  // Label i takes its value from the environment variable `variables[i]`.
  std::vector<std::string> labels;
  std::vector<std::string> variables;
  std::vector<std::string> details;  // Those of the labels that must not go on metrics.

  // The labels that are on, of those that follow from a process's cgroup.
  std::vector<std::string> cgroup_labels() const;
};

// The `unit` and `container` of a path in the cgroup hierarchy, as far as it has them.
Owner owner_of_cgroup(std::string_view path);

// The `pod` and `namespace` of a path in the cgroup hierarchy, if it is within a pod that has a
// folder in `pod_logs`.
Owner pod_of_cgroup(std::string_view path, const std::string& pod_logs);

// Works out whom a program's work is charged to.
class Owners {
 public:
  explicit Owners(OwnerRules rules);

  Owner find(uint64_t cgroup_id, const std::vector<std::string>& values);
  // For a process whose exec was not seen.
  std::vector<std::string> read_variables(int pid, StallGuard& guard) const;

 private:
  const Owner& of_cgroup(uint64_t id);

  OwnerRules rules_;
  Fd hierarchy_;
  absl::flat_hash_map<uint64_t, Owner> by_cgroup_;
};

}  // namespace phaseprof
