#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace phaseprof {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// While this object lives, the current thread's file accesses are checked against `account`. It
// does nothing if there is no account, or if the process is not root.
class ActingAs {
 public:
  explicit ActingAs(const std::optional<Account>& account);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  std::optional<Account> previous_;
};

// Permanently switches the whole process to `account`. Returns false on failure, with errno set.
bool become(const Account& account);

// Empties every capability set of this thread. Returns false on failure, with errno set.
bool drop_capabilities();

bool has_capability(int capability);

}  // namespace phaseprof
