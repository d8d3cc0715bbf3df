#pragma once

#include <algorithm>
#include <vector>

#include "steps/candidate.h"

namespace phaseprof {

// The steps that are waiting for sccache's server.
//
// `sccache gcc -c a.c` only sends its arguments to the server, which runs the compiler as a child
// of its own. If the server is inside the target, that compiler belongs to the step that asked for
// it. Nothing links the two but their arguments, so they are matched by source file and output.
class CacheClients {
 public:
  void add(CandidatePtr step, const ToolUse& use, const std::string& directory) {
    std::erase_if(clients_, [](const Client& each) { return each.step->is_closed; });
    clients_.push_back({std::move(step), absolute_path(directory, use.source),
                        absolute_path(directory, use.output)});
  }

  // Returns null if no step asked for this, as when the server finds out which compiler it has.
  CandidatePtr find(const ToolUse& use, const std::string& directory) const {
    const std::string source = absolute_path(directory, use.source);
    const std::string output = absolute_path(directory, use.output);
    CandidatePtr found;
    for (const Client& each : clients_) {
      if (!use.source.empty() && !each.step->is_closed && each.source == source &&
          (!found || each.output == output)) {
        found = each.step;
      }
    }
    return found;
  }

 private:
  struct Client {
    CandidatePtr step;
    std::string source;
    std::string output;
  };

  std::vector<Client> clients_;
};

}  // namespace phaseprof
