#include "pipeline/open_stage.h"

#include <poll.h>

#include "capture/decode.h"
#include "capture/ring.h"

namespace phaseprof {
namespace {

// Each holds a descriptor. A file that is dropped is sighted again if it stays in use.
constexpr uint64_t kMaxFilesWaitingForPlans = 1024;

}  // namespace

void OpenStage::open(const Sighting& sighting) {
  Status& status = shared_.status;
  Fd file = shared_.files.sight(sighting);
  if (file && status.files_queued - status.files_planned < kMaxFilesWaitingForPlans) {
    ++status.files_queued;
    shared_.queues.probe_tasks.push(SightedFile{
        std::move(file), shared_.files.roots().find(sighting.root, sighting.tid), sighting});
  }
}

void OpenStage::run() {
  const int descriptor = shared_.programs.sighting_ring();
  Ring ring(descriptor);
  std::array<pollfd, 2> sources = {
      {{descriptor, POLLIN, 0}, {shared_.status.stopping.descriptor(), POLLIN, 0}}};
  while (!shared_.status.is_stopping) {
    poll(sources.data(), sources.size(), -1);
    ring.consume([this](std::span<const uint8_t> record) {
      if (kind_of(record) == PP_SIGHTING) {
        open(decode_sighting(record));
      } else if (kind_of(record) == PP_COMMAND) {
        shared_.response_files.read_ahead(*decode_bpf_record(record, false));
      }
      return !shared_.status.is_stopping;
    });
  }
}

}  // namespace phaseprof
