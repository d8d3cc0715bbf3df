#include "sandboxed/server.h"

#include <malloc.h>
#include <unistd.h>

#include <list>

#include "ipc/messages.h"
#include "ipc/wire.h"
#include "sandboxed/compilers/recognize.h"
#include "sandboxed/confine.h"
#include "sandboxed/demangle.h"
#include "sandboxed/describe.h"
#include "sandboxed/disassembly.h"
#include "sandboxed/function_search.h"
#include "sandboxed/probe_plan.h"
#include "sandboxed/symbolizer.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxParsedFiles = 64;

std::vector<std::string> demangle_all(std::vector<std::string> symbols) {
  for (std::string& symbol : symbols) {
    symbol = symbol.find("+0x") == std::string::npos ? demangle_name(plain_symbol(symbol)) : symbol;
  }
  return symbols;
}

class Server {
 public:
  std::string answer(Message message) {
    if (message.question == Question::kForget) {
      const auto file = wire::decode<FileId>(message.body);
      parsed_.remove_if([file](const Parsed& each) { return each.first == file; });
      return {};
    }
    const int file = message.files.empty() ? -1 : message.files.front().get();
    switch (message.question) {
      case Question::kDisassemble:
        return wire::encode(disassemble(wire::decode<CodeBytes>(message.body)));
      case Question::kDemangle:
        return wire::encode(demangle_all(wire::decode<std::vector<std::string>>(message.body)));
      case Question::kReadCode:
        return wire::encode(ask_symbolizer(std::move(message), &Symbolizer::code_of));
      case Question::kDescribe:
        return wire::encode(describe(file));
      case Question::kRecognizeCompiler:
        return wire::encode(recognize_compiler(file));
      case Question::kReadDebugFrame:
        return wire::encode(read_debug_frame(file));
      case Question::kChecksum:
        return wire::encode(debug_link_checksum(file));
      case Question::kFindFunctions:
        return wire::encode(
            find_functions(file, wire::decode<std::vector<FunctionQuery>>(message.body)));
      case Question::kNearestFunctions:
        return wire::encode(nearest_functions(file, wire::decode<std::string>(message.body)));
      case Question::kPlanProbes:
        return wire::encode(
            plan_probes(file, wire::decode<std::vector<PlanRequest>>(message.body)));
      default:
        return wire::encode(ask_symbolizer(std::move(message), &Symbolizer::name));
    }
  }

 private:
  using Parsed = std::pair<FileId, Symbolizer>;

  template <typename Answer>
  std::vector<Answer> ask_symbolizer(Message message, Answer (Symbolizer::*ask)(ElfAddress)) {
    const auto question = wire::decode<NameQuestion>(message.body);
    const auto found = std::ranges::find(parsed_, question.file, &Parsed::first);
    if (found != parsed_.end()) {
      parsed_.splice(parsed_.begin(), parsed_, found);
    } else {
      if (parsed_.size() >= kMaxParsedFiles) {
        parsed_.pop_back();
      }
      parsed_.emplace_front(question.file, std::move(message.files));
    }
    std::vector<Answer> answers;
    answers.reserve(question.addresses.size());
    for (const ElfAddress address : question.addresses) {
      answers.push_back((parsed_.front().second.*ask)(address));
    }
    // A file's first question reads all of its symbols. Later ones read only a few, but the kernel
    // maps up to 2 MB around each.
    parsed_.front().second.release_pages();
    return answers;
  }

  std::list<Parsed> parsed_;  // Most recently used first.
};

}  // namespace

void serve_questions() {
  confine_process();
  Server server;
  while (std::optional<Message> message = receive_message(STDIN_FILENO, std::nullopt)) {
    const Question question = message->question;
    // The files are closed before the answer goes out, as closing one may block.
    const std::string answer = server.answer(std::move(*message));
    if (!send_message(STDIN_FILENO, question, answer, {})) {
      return;
    }
    // A search reads all of a file's symbols, which take megabytes in a compiler.
    if (question == Question::kFindFunctions || question == Question::kRecognizeCompiler) {
      malloc_trim(0);
    }
  }
}

}  // namespace phaseprof
