#include "store/descriptor_vfs.h"

#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "base/fd.h"
#include "base/text.h"

namespace phaseprof {
namespace {

constexpr int kSectorBytes = 4096;

struct File {
  sqlite3_file base;
  int descriptor;
};

int descriptor_of(sqlite3_file* file) {
  return reinterpret_cast<File*>(file)->descriptor;
}

int& last_error() {
  thread_local int code = 0;
  return code;
}

int fail(int result) {
  last_error() = errno;
  return result;
}

int read_pages(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
  const std::span bytes(static_cast<uint8_t*>(into), size);
  const size_t count = read_at(descriptor_of(file), offset, bytes);
  std::ranges::fill(bytes.subspan(count), 0);
  return count == bytes.size() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int write_pages(sqlite3_file* file, const void* from, int size, sqlite3_int64 offset) {
  for (std::span bytes(static_cast<const char*>(from), size); !bytes.empty();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor_of(file), bytes.data(), bytes.size(), offset));
    if (count <= 0) {
      return fail(SQLITE_IOERR_WRITE);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
  return SQLITE_OK;
}

int truncate_file(sqlite3_file* file, sqlite3_int64 size) {
  return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : fail(SQLITE_IOERR_TRUNCATE);
}

int get_size(sqlite3_file* file, sqlite3_int64* size) {
  struct stat status {};
  const bool is_known = fstat(descriptor_of(file), &status) == 0;
  *size = status.st_size;
  return is_known ? SQLITE_OK : fail(SQLITE_IOERR_FSTAT);
}

constexpr sqlite3_io_methods kMethods = {
    .iVersion = 1,
    .xClose = [](sqlite3_file*) { return SQLITE_OK; },
    .xRead = read_pages,
    .xWrite = write_pages,
    .xTruncate = truncate_file,
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize = get_size,
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* is_locked) {
          *is_locked = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return kSectorBytes; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return 0; }};

int open_descriptor(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags,
                    int* granted) {
  const std::optional<uint64_t> number = parse_number(path != nullptr ? path : "");
  file->pMethods = nullptr;
  if (!number || (flags & SQLITE_OPEN_MAIN_DB) == 0) {
    return SQLITE_CANTOPEN;
  }
  *reinterpret_cast<File*>(file) = {{&kMethods}, static_cast<int>(*number)};
  if (granted != nullptr) {
    *granted = flags;
  }
  return SQLITE_OK;
}

sqlite3_vfs make_vfs() {
  // Turn off SQLite's memory statistics, which take a lock at every allocation. This must be the
  // first call to SQLite.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3_vfs vfs = *sqlite3_vfs_find(nullptr);
  vfs.zName = "descriptor";
  vfs.szOsFile = sizeof(File);
  vfs.xOpen = open_descriptor;
  vfs.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
  vfs.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) {
    *exists = 0;
    return SQLITE_OK;
  };
  vfs.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
    sqlite3_snprintf(size, full, "%s", path);
    return SQLITE_OK;
  };
  return vfs;
}

}  // namespace

const char* descriptor_vfs() {
  static sqlite3_vfs vfs = make_vfs();
  sqlite3_vfs_register(&vfs, 0);
  return vfs.zName;
}

int last_descriptor_vfs_error() {
  return last_error();
}

}  // namespace phaseprof
