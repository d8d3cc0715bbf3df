// Operations on an open file that give up if its file system has stopped answering.
#pragma once

#include <future>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/fd.h"

namespace phaseprof {

// Passes `operation` to `run`, which executes it on another thread and returns whether it finished
// in time. Returns the operation's result, or no value on a timeout. Exceptions propagate to the
// caller.
template <typename Run, typename Operation>
std::optional<std::invoke_result_t<Operation&>> result_in_time(const Run& run,
                                                               Operation operation) {
  using Task = std::packaged_task<std::invoke_result_t<Operation&>()>;
  const auto task = std::make_shared<Task>(std::move(operation));
  auto result = task->get_future();
  if (!run([task] { (*task)(); })) {
    return std::nullopt;
  }
  return result.get();
}

// Returns `operation(descriptor)`, or no value if the file did not answer in time. A file without a
// guard is used directly. The operation may outlive this call, so it must capture everything by
// value. The descriptor stays open until it ends, even if `file` is destroyed first.
template <typename Operation>
std::optional<std::invoke_result_t<Operation&, int>> with_deadline(const Fd& file,
                                                                   Operation operation) {
  if (!file.guard()) {
    return operation(file.get());
  }
  return result_in_time(
      [&file](std::function<void()> task) { return file.guard()->run(std::move(task)); },
      [operation = std::move(operation), descriptor = file.get()]() mutable {
        return operation(descriptor);
      });
}

// Reads up to `count` bytes; fewer means the end of the file. Returns no value if the file did not
// answer in time or reported an I/O error. A long read gets a new deadline for each part.
std::optional<std::vector<uint8_t>> try_read(const Fd& file, uint64_t offset, size_t count);

// Asks the file's server for its attributes, bypassing the kernel's cache. It blocks for as long as
// the server does not answer, but a fatal signal ends the wait, which is not so for close().
void wait_for_server(int descriptor);

}  // namespace phaseprof
