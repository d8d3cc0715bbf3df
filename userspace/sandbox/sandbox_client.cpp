#include "sandbox/sandbox_client.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <ctime>

#include "ipc/wire.h"
#include "sandbox/answer_cache.h"

namespace phaseprof {
namespace {

constexpr int kCheckIntervalMs = 250;
constexpr int kChecksUntilBlocked = 4;

Nanos cpu_time_of(pid_t pid) {
  clockid_t clock{};
  return clock_getcpuclockid(pid, &clock) == 0 ? now(clock) : Nanos();
}

bool is_runnable(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.compare(name_end, 3, ") R") == 0;
}

}  // namespace

// Waits for the answer to start arriving, and returns true if the child is blocked instead. A child
// that is parsing a large file, or reading from a slow server, keeps using CPU time. A child that
// is starved by a busy machine is runnable. A blocked child is neither.
bool SandboxClient::blocks_before(Nanos deadline) const {
  pollfd answer{child_->socket(), POLLIN, 0};
  Nanos used{};
  int idle_checks = 0;
  while (idle_checks < kChecksUntilBlocked && now() < deadline &&
         TEMP_FAILURE_RETRY(poll(&answer, 1, kCheckIntervalMs)) == 0) {
    const Nanos before = std::exchange(used, cpu_time_of(child_->pid()));
    idle_checks = used == before && !is_runnable(child_->pid()) ? idle_checks + 1 : 0;
  }
  return idle_checks == kChecksUntilBlocked;
}

std::optional<std::string> SandboxClient::exchange(Question question, std::string_view body,
                                                   std::span<const int> files) {
  last_question_ = now();
  const bool has_guarded_files =
      std::ranges::any_of(files, [](int file) { return file >= first_guarded_descriptor(); });
  // Retry once if the child is not new, since an earlier file may have crashed or blocked it, or it
  // may have been killed. kForget needs no retry, because a new child has nothing to forget.
  for (int tries = child_ && question != Question::kForget ? 2 : 1; tries > 0; --tries) {
    if (!child_) {
      child_ = std::make_unique<HelperProcess>(program_, std::vector<std::string>{kSandboxCommand},
                                               std::vector<std::string>());
      const timeval limit{std::chrono::ceil<std::chrono::seconds>(time_limit_).count(), 0};
      setsockopt(child_->socket(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
      child_may_block_ = false;
    }
    child_may_block_ = child_may_block_ || has_guarded_files;
    const Nanos deadline = now() + time_limit_;
    const bool is_sent = send_message(child_->socket(), question, body, files);
    was_blocked_ = is_sent && child_may_block_ && blocks_before(deadline);
    if (is_sent && !was_blocked_) {
      if (std::optional<Message> answer = receive_message(child_->socket(), deadline)) {
        return std::move(answer->body);
      }
    }
    child_.reset();
    if (now() >= deadline) {
      break;
    }
  }
  return std::nullopt;
}

std::optional<std::string> SandboxClient::look_up(Question question, std::string_view body,
                                                  std::span<const int> files) {
  const auto key_now = [&] {
    return cache_ != nullptr && files.size() == 1 ? AnswerCache::key_of(question, body, files[0])
                                                  : "";
  };
  const std::string key = key_now();
  if (std::optional<std::string> known = key.empty() ? std::nullopt : cache_->find(key)) {
    was_blocked_ = false;
    return known;
  }
  std::optional<std::string> answer = exchange(question, body, files);
  if (answer && !key.empty() && key_now() == key) {
    cache_->add(key, *answer);
  }
  return answer;
}

template <typename Answer>
std::optional<Answer> SandboxClient::ask(Question question, std::string_view body,
                                         std::span<const int> files) {
  const std::optional<std::string> answer = look_up(question, body, files);
  try {
    return answer ? std::optional(wire::decode<Answer>(*answer)) : std::nullopt;
  } catch (const Error&) {
    child_.reset();
    return std::nullopt;
  }
}

template <typename Answer>
std::optional<std::vector<Answer>> SandboxClient::ask_each(size_t count, Question question,
                                                           std::string_view body,
                                                           std::span<const int> files) {
  auto answers = ask<std::vector<Answer>>(question, body, files);
  return answers && answers->size() == count ? std::move(answers) : std::nullopt;
}

std::optional<Description> SandboxClient::describe(int file) {
  return ask<Description>(Question::kDescribe, {}, {&file, 1});
}

std::optional<uint32_t> SandboxClient::checksum(int file) {
  return ask<uint32_t>(Question::kChecksum, {}, {&file, 1});
}

std::optional<std::vector<uint8_t>> SandboxClient::read_debug_frame(int file) {
  return ask<std::vector<uint8_t>>(Question::kReadDebugFrame, {}, {&file, 1});
}

std::optional<std::vector<AddressName>> SandboxClient::name(FileId id, std::span<const int> files,
                                                            std::vector<ElfAddress> addresses) {
  const size_t count = addresses.size();
  return ask_each<AddressName>(count, Question::kName,
                               wire::encode(NameQuestion{id, std::move(addresses)}), files);
}

std::optional<std::vector<FunctionCode>> SandboxClient::read_code(
    FileId id, std::span<const int> files, std::vector<ElfAddress> addresses) {
  const size_t count = addresses.size();
  return ask_each<FunctionCode>(count, Question::kReadCode,
                                wire::encode(NameQuestion{id, std::move(addresses)}), files);
}

std::optional<std::vector<InstructionText>> SandboxClient::disassemble(CodeBytes code) {
  return ask<std::vector<InstructionText>>(Question::kDisassemble, wire::encode(std::move(code)),
                                           {});
}

std::optional<std::vector<std::string>> SandboxClient::demangle(std::vector<std::string> symbols) {
  const size_t count = symbols.size();
  return ask_each<std::string>(count, Question::kDemangle, wire::encode(std::move(symbols)), {});
}

std::optional<CompilerFile> SandboxClient::recognize_compiler(int file) {
  return ask<CompilerFile>(Question::kRecognizeCompiler, {}, {&file, 1});
}

void SandboxClient::forget(FileId id) {
  if (child_) {
    exchange(Question::kForget, wire::encode(id), {});
  }
}

std::optional<std::vector<std::vector<FunctionSymbol>>> SandboxClient::find_functions(
    int file, std::vector<FunctionQuery> queries) {
  const size_t count = queries.size();
  return ask_each<std::vector<FunctionSymbol>>(count, Question::kFindFunctions,
                                               wire::encode(std::move(queries)), {&file, 1});
}

std::vector<std::string> SandboxClient::nearest_functions(int file, std::string name) {
  return ask<std::vector<std::string>>(Question::kNearestFunctions, wire::encode(std::move(name)),
                                       {&file, 1})
      .value_or(std::vector<std::string>());
}

std::optional<std::vector<ProbePlan>> SandboxClient::plan_probes(
    int file, std::vector<PlanRequest> requests) {
  const size_t count = requests.size();
  return ask_each<ProbePlan>(count, Question::kPlanProbes, wire::encode(std::move(requests)),
                             {&file, 1});
}

}  // namespace phaseprof
