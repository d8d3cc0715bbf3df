// Lets the process exit while it still has files open on a hung file system.
//
// An exiting process closes its descriptors, and closing a FUSE file waits for the FUSE daemon,
// which no signal can interrupt. Our parent would then wait too. But the kernel closes a descriptor
// table only when its last user exits. The heir is a child that shares our table and outlives us.
// It closes the ordinary descriptors, so that pipes reach their end and ports are freed, and then
// waits for the guarded ones in our place.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/fd.h"

namespace phaseprof {

class DescriptorHeir {
 public:
  // If the child cannot be started, exiting waits for the file system.
  DescriptorHeir();
  DescriptorHeir(const DescriptorHeir&) = delete;
  DescriptorHeir& operator=(const DescriptorHeir&) = delete;
  // Ends the child, which leaves our descriptors as they are.
  ~DescriptorHeir();

 private:
  static int inherit(void* self);

  Fd own_process_;
  int first_guarded_ = first_guarded_descriptor();
  std::vector<char> stack_;
  pid_t pid_ = -1;
};

}  // namespace phaseprof
