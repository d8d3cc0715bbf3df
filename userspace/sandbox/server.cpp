#include "sandbox/server.h"

#include <unistd.h>

#include <list>

#include "binary/describe.h"
#include "binary/function_search.h"
#include "binary/probe_plan.h"
#include "binary/symbolizer.h"
#include "sandbox/confine.h"
#include "sandbox/messages.h"
#include "sandbox/wire.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxParsedFiles = 64;

class Server {
 public:
  std::string answer(Message message) {
    if (message.question == Question::kForget) {
      const auto file = wire::decode<FileId>(message.body);
      parsed_.remove_if([file](const Parsed& each) { return each.first == file; });
      return {};
    }
    const int file = message.files.at(0).get();
    switch (message.question) {
      case Question::kDescribe:
        return wire::encode(describe(file));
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
        return wire::encode(
            name(wire::decode<NameQuestion>(message.body), std::move(message.files)));
    }
  }

 private:
  using Parsed = std::pair<FileId, Symbolizer>;

  std::vector<AddressName> name(const NameQuestion& question, std::vector<Fd> files) {
    const auto found = std::ranges::find(parsed_, question.file, &Parsed::first);
    if (found != parsed_.end()) {
      parsed_.splice(parsed_.begin(), parsed_, found);
    } else {
      if (parsed_.size() >= kMaxParsedFiles) {
        parsed_.pop_back();
      }
      parsed_.emplace_front(question.file, std::move(files));
    }
    std::vector<AddressName> names;
    names.reserve(question.addresses.size());
    for (const ElfAddress address : question.addresses) {
      names.push_back(parsed_.front().second.name(address));
    }
    return names;
  }

  std::list<Parsed> parsed_;  // Most recently used first.
};

}  // namespace

void serve_questions() {
  confine_process();
  Server server;
  while (std::optional<Message> message = receive_message(STDIN_FILENO, std::nullopt)) {
    const Question question = message->question;
    if (!send_message(STDIN_FILENO, question, server.answer(std::move(*message)), {})) {
      return;
    }
  }
}

}  // namespace phaseprof
