#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/recording/selection.h"
#include "sandbox/sandbox_client.h"

namespace phaseprof {

// A function whose code the recording has. It points into the recording.
struct HotFunction {
  std::string_view name;  // As in stacks.
  std::string_view signature;
  std::string_view binary;
  // Keyed by address. A function's cold part is separate from its main part.
  std::map<uint64_t, const CodeRow*> parts;
  std::map<uint64_t, int64_t> samples;  // By address.
  int64_t total = 0;
};

struct AnnotatedInstruction {
  uint64_t address = 0;
  std::string text;
  int64_t samples = 0;
  std::string_view source;
  std::optional<int> line;
};

// The most samples first.
std::vector<HotFunction> hot_functions(const Selection& selection);

// `query` is [BINARY:]NAME, with or without parameters. Throws unless it names exactly one.
HotFunction find_hot_function(const Selection& selection, const std::string& query);

// Every instruction, by address. Throws if the code cannot be decoded.
std::vector<AnnotatedInstruction> annotate(const Recording& recording, const HotFunction& function,
                                           SandboxClient& sandbox);

}  // namespace phaseprof
