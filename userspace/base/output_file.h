#pragma once

#include <optional>
#include <string>

#include "base/account.h"
#include "base/fd.h"

namespace phaseprof {

// A file that appears whole or not at all.
//
// Until it is published it has no name, so a build cannot see or delete it and a crash leaves
// nothing behind. A destination that is not a regular file, such as a pipe, gets a copy instead.
class OutputFile {
 public:
  // Fails now if the destination cannot be written. Every step is done as `owner`, if given.
  OutputFile(std::string path, std::optional<Account> owner);

  // Readable, writable and seekable.
  int descriptor() const { return contents_.get(); }
  const std::string& path() const { return path_; }

  // If the destination has become unusable, the error says where the contents were kept instead.
  void publish();
  // Like publish(), but the contents are discarded if the destination is unusable.
  void publish_or_discard();

 private:
  bool replace_destination();
  [[noreturn]] void rescue(int code);

  std::string path_;
  std::string destination_;  // Absolute, with symbolic links followed.
  std::optional<Account> owner_;
  Fd contents_;
  Fd stream_;
};

// Throws if writing `output` would replace the recording.
void require_different_files(const std::string& recording, const std::string& output);

}  // namespace phaseprof
