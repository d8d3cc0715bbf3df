#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/helper_process.h"
#include "ipc/messages.h"
#include "sandbox/answers.h"

namespace phaseprof {

// The hidden subcommand that runs the sandbox process, which serves its standard input.
inline constexpr const char* kSandboxCommand = "internal-parser";

class AnswerCache;

// Has untrusted files parsed by a sandboxed child process. If a file crashes the child or takes too
// long, the request returns no value and the next request starts a new child. It is not
// thread-safe.
//
// A child that was given a file under a StallGuard may block on a hung file system. It is abandoned
// once it has slept for a second without answering.
class SandboxClient {
 public:
  static constexpr Nanos kTimeLimit = std::chrono::seconds(30);

  explicit SandboxClient(std::string program = kOwnProgram, Nanos time_limit = kTimeLimit)
      : program_(std::move(program)), time_limit_(time_limit) {}

  // Until it is set to null again, questions about one file are answered from the cache if it can.
  void use_cache(AnswerCache* cache) { cache_ = cache; }

  std::optional<Description> describe(int file);
  std::optional<uint32_t> checksum(int file);
  std::optional<std::vector<uint8_t>> read_debug_frame(int file);

  // `files` are as for Symbolizer's constructor. They stay open in the child until forget().
  std::optional<std::vector<AddressName>> name(FileId id, std::span<const int> files,
                                               std::vector<ElfAddress> addresses);
  std::optional<std::vector<FunctionCode>> read_code(FileId id, std::span<const int> files,
                                                     std::vector<ElfAddress> addresses);
  void forget(FileId id);

  std::optional<std::vector<InstructionText>> disassemble(CodeBytes code);
  std::optional<std::vector<std::string>> demangle(std::vector<std::string> symbols);

  std::optional<std::vector<std::vector<FunctionSymbol>>> find_functions(
      int file, std::vector<FunctionQuery> queries);
  std::vector<std::string> nearest_functions(int file, std::string name);
  std::optional<std::vector<ProbePlan>> plan_probes(int file, std::vector<PlanRequest> requests);

  std::optional<CompilerFile> recognize_compiler(int file);

  // Ends the child, to free its memory, if it has had no question since then. It forgets all files.
  void stop_if_idle_since(Nanos time) {
    if (last_question_ < time) {
      child_.reset();
    }
  }

  // Whether the last question went unanswered because the child blocked on one of its files.
  bool was_blocked() const { return was_blocked_; }

  // The child's pid, or 0 while there is no child.
  pid_t pid() const { return child_ ? child_->pid() : 0; }

 private:
  bool blocks_before(Nanos deadline) const;
  std::optional<std::string> exchange(Question question, std::string_view body,
                                      std::span<const int> files);
  std::optional<std::string> look_up(Question question, std::string_view body,
                                     std::span<const int> files);
  template <typename Answer>
  std::optional<Answer> ask(Question question, std::string_view body, std::span<const int> files);
  template <typename Answer>
  std::optional<std::vector<Answer>> ask_each(size_t count, Question question,
                                              std::string_view body, std::span<const int> files);

  std::string program_;
  Nanos time_limit_;
  std::unique_ptr<HelperProcess> child_;
  AnswerCache* cache_ = nullptr;
  Nanos last_question_{};
  bool child_may_block_ = false;
  bool was_blocked_ = false;
};

}  // namespace phaseprof
