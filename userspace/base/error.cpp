#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace phaseprof {

std::string errno_text(int code) {
  return std::generic_category().message(code);
}

Error system_error(std::string_view action, int code) {
  const std::string cause = std::string(action) + ": " + errno_text(code);
  switch (code) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return {cause, "free some space or choose another place"};
    case EACCES:
    case EPERM:
    case EROFS:
      return {cause, "check the permissions or choose another place"};
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
      return {cause, "check the path"};
    case EMFILE:
      return {cause, "raise the limit with ulimit -n"};
    default:
      return Error(cause);
  }
}

}  // namespace phaseprof
