#pragma once

#include <memory>

#include "base/helper_process.h"
#include "capture/programs.h"
#include "gate/protocol.h"

namespace phaseprof {

// The main process's connection to the gate, which gate/gate.h explains. It is not thread-safe.
class GateClient {
 public:
  // `programs` must outlive this, and be loaded before the first request.
  explicit GateClient(const Programs& programs) : programs_(programs) {}
  GateClient(const GateClient&) = delete;
  GateClient& operator=(const GateClient&) = delete;
  ~GateClient() { stop(); }

  // Starts the gate for the first request. Returns why the request failed, or nothing. If the gate
  // dies instead of answering, that is left for check_for_death() to report.
  std::string ask(GateMessage request, std::span<const int> files = {});
  // Returns the messages that the gate has sent unprompted.
  std::vector<GateMessage> take_news();
  // Returns true once for each gate that has died. The next request starts another, which knows of
  // no file.
  bool check_for_death();

  // Returns when every breakpoint is gone.
  void stop();

 private:
  std::optional<std::string> exchange(GateMessage request, std::span<const int> files);

  const Programs& programs_;
  std::unique_ptr<HelperProcess> gate_;
  std::string start_problem_;  // Why there can be no gate on this host.
  bool is_dead_ = false;
  bool may_have_left_definitions_ = false;
  std::vector<GateMessage> news_;
};

}  // namespace phaseprof
