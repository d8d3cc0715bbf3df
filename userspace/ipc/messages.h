// The conversation with the sandbox: one question with its files, then one answer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "model/ids.h"

namespace phaseprof {

enum class Question : uint32_t {
  kDescribe,
  kChecksum,
  kName,
  kForget,
  kFindFunctions,
  kNearestFunctions,
  kPlanProbes,
  kReadCode,
  kDisassemble,
  kDemangle,
  kRecognizeCompiler,
  kFetchDebugFile,  // For the debuginfod helper, which speaks the same way.
  kGate,            // And for the gate, whose messages say what they are themselves.
};

struct NameQuestion {
  FileId file{};  // The sandbox keeps recent files parsed under this id.
  std::vector<ElfAddress> addresses;

  auto fields() { return std::tie(file, addresses); }
};

struct Message {
  Question question = Question::kDescribe;
  std::string body;
  std::vector<Fd> files;
};

// Returns false if the other side has gone.
bool send_message(int socket, Question question, std::string_view body, std::span<const int> files);

// Empty if the other side has gone, has sent too much, or is not done by the deadline.
std::optional<Message> receive_message(int socket, std::optional<Nanos> deadline);

}  // namespace phaseprof
