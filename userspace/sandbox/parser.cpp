#include "sandbox/parser.h"

#include <sys/socket.h>

#include "sandbox/server.h"
#include "sandbox/wire.h"

namespace phaseprof {

std::optional<std::string> Parser::exchange(Question question, std::string_view body,
                                            std::span<const int> files) {
  // A child that has answered before may have died of an earlier file, or been killed since.
  for (int tries = child_ ? 2 : 1; tries > 0; --tries) {
    if (!child_) {
      child_ = std::make_unique<HelperProcess>(program_, std::vector<std::string>{kSandboxCommand},
                                               std::vector<std::string>());
      const timeval limit{std::chrono::ceil<std::chrono::seconds>(time_limit_).count(), 0};
      setsockopt(child_->socket(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    }
    const Nanos deadline = now() + time_limit_;
    if (send_message(child_->socket(), question, body, files)) {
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

template <typename Answer>
std::optional<Answer> Parser::ask(Question question, std::string_view body,
                                  std::span<const int> files) {
  const std::optional<std::string> answer = exchange(question, body, files);
  try {
    return answer ? std::optional(wire::decode<Answer>(*answer)) : std::nullopt;
  } catch (const Error&) {
    child_.reset();
    return std::nullopt;
  }
}

template <typename Answer>
std::optional<std::vector<Answer>> Parser::ask_each(size_t count, Question question,
                                                    std::string_view body,
                                                    std::span<const int> files) {
  auto answers = ask<std::vector<Answer>>(question, body, files);
  return answers && answers->size() == count ? std::move(answers) : std::nullopt;
}

std::optional<Description> Parser::describe(int file) {
  return ask<Description>(Question::kDescribe, {}, {&file, 1});
}

std::optional<uint32_t> Parser::checksum(int file) {
  return ask<uint32_t>(Question::kChecksum, {}, {&file, 1});
}

std::optional<std::vector<AddressName>> Parser::name(FileId id, std::span<const int> files,
                                                     std::vector<ElfAddress> addresses) {
  const size_t count = addresses.size();
  return ask_each<AddressName>(count, Question::kName,
                               wire::encode(NameQuestion{id, std::move(addresses)}), files);
}

std::optional<std::vector<FunctionCode>> Parser::read_code(FileId id, std::span<const int> files,
                                                           std::vector<ElfAddress> addresses) {
  const size_t count = addresses.size();
  return ask_each<FunctionCode>(count, Question::kReadCode,
                                wire::encode(NameQuestion{id, std::move(addresses)}), files);
}

std::optional<std::vector<InstructionText>> Parser::disassemble(CodeBytes code) {
  return ask<std::vector<InstructionText>>(Question::kDisassemble, wire::encode(std::move(code)),
                                           {});
}

std::optional<std::vector<std::string>> Parser::demangle(std::vector<std::string> symbols) {
  const size_t count = symbols.size();
  return ask_each<std::string>(count, Question::kDemangle, wire::encode(std::move(symbols)), {});
}

void Parser::forget(FileId id) {
  if (child_) {
    exchange(Question::kForget, wire::encode(id), {});
  }
}

std::optional<std::vector<std::vector<FunctionSymbol>>> Parser::find_functions(
    int file, std::vector<FunctionQuery> queries) {
  const size_t count = queries.size();
  return ask_each<std::vector<FunctionSymbol>>(count, Question::kFindFunctions,
                                               wire::encode(std::move(queries)), {&file, 1});
}

std::vector<std::string> Parser::nearest_functions(int file, std::string name) {
  return ask<std::vector<std::string>>(Question::kNearestFunctions, wire::encode(std::move(name)),
                                       {&file, 1})
      .value_or(std::vector<std::string>());
}

std::optional<std::vector<ProbePlan>> Parser::plan_probes(int file,
                                                          std::vector<PlanRequest> requests) {
  const size_t count = requests.size();
  return ask_each<ProbePlan>(count, Question::kPlanProbes, wire::encode(std::move(requests)),
                             {&file, 1});
}

}  // namespace phaseprof
