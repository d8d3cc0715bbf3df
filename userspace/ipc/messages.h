// The protocol between the profiler and its helper processes. Each request (a question, with file
// descriptors attached) is followed by one answer.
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
  kReadDebugFrame,
  kFetchDebugFile,  // Used by the debuginfod helper.
  kGate,            // Used by the gate, whose message bodies carry their own type.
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

// Returns false if the peer has closed the socket, or the message is too large.
bool send_message(int socket, Question question, std::string_view body, std::span<const int> files);

// Returns no value if the peer has closed the socket, the message is too large, or the deadline
// passes.
std::optional<Message> receive_message(int socket, std::optional<Nanos> deadline);

}  // namespace phaseprof
