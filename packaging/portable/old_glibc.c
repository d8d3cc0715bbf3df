// The functions that glibc 2.34 lacks, and that we or Debian 12's static libgcc and libstdc++ call.
// With them, the program also runs on Ubuntu 22.04 and Amazon Linux 2023.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN uint32_t arc4random(void) {
  uint32_t value = 0;
  if (getrandom(&value, sizeof(value), 0) != sizeof(value)) {
    abort();
  }
  return value;
}

HIDDEN int fsopen(const char* type, unsigned flags) {
  return syscall(SYS_fsopen, type, flags);
}

HIDDEN int fsconfig(int context, unsigned command, const char* key, const void* value, int extra) {
  return syscall(SYS_fsconfig, context, command, key, value, extra);
}

HIDDEN int fsmount(int context, unsigned flags, unsigned attributes) {
  return syscall(SYS_fsmount, context, flags, attributes);
}

struct search {
  uintptr_t address;
  uintptr_t frame_index;
};

static int find_frame_index(struct dl_phdr_info* module, size_t size, void* argument) {
  struct search* search = argument;
  int has_address = 0;
  search->frame_index = 0;
  for (size_t index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[index];
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
      has_address = 1;
    } else if (segment->p_type == PT_GNU_EH_FRAME) {
      search->frame_index = start;
    }
  }
  (void)size;
  return has_address;
}

// libgcc calls this to unwind an exception, and reads only the one field.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
HIDDEN int _dl_find_object(void* address, struct dl_find_object* result) {
  struct search search = {.address = (uintptr_t)address};
  if (!dl_iterate_phdr(find_frame_index, &search)) {
    return -1;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *result = (struct dl_find_object){.dlfo_eh_frame = (void*)search.frame_index};
  return 0;
}
