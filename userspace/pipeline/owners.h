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
  // Label i takes its value from the environment variable `variables[i]`.
  std::vector<std::string> labels;
  std::vector<std::string> variables;
  std::vector<std::string> details;  // Those of the labels that must not go on metrics.
};

// The `unit` and `container` of a path in the cgroup hierarchy, as far as it has them.
Owner owner_of_cgroup(std::string_view path);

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
