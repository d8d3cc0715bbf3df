#include "tests/support/example.h"

#include <fcntl.h>

#include "base/fd.h"
#include "model/keys.h"
#include "store/writer.h"

namespace phaseprof::test {
namespace {

using namespace std::chrono_literals;

Measures used(Nanos cpu, int64_t peak_rss_bytes) {
  return {cpu.count(), 1000, 10, 20, 30, std::nullopt, std::nullopt, peak_rss_bytes};
}

void add_code(Rows& rows) {
  rows.files = {{FileId{1}, "/usr/bin/cc1plus", "abcd"}, {FileId{2}, std::string(kKernelPath), ""}};
  uint32_t id = 0;
  for (const char* name :
       {"main", "Parser", "Parser::parse", "next", "read", kHostileName, "lex.c"}) {
    rows.names.push_back({NameId{++id}, name});
  }
  // A frame for each function but `next`, which is inlined.
  for (const uint32_t function : {1, 2, 3, 5, 6}) {
    rows.frames.push_back(
        {FrameId{function}, FileId{function == 5 ? 2U : 1U}, uint64_t{0x100} * function});
    rows.symbols.push_back({FrameId{function}, 0, NameId{function}});
  }
  rows.symbols.push_back({FrameId{3}, 1, NameId{4}, NameId{7}, 42});
  rows.stacks = {{StackId{1}, StackOutcome::kWhole, {FrameId{1}, FrameId{3}, FrameId{3}}},
                 {StackId{2}, StackOutcome::kWhole, {FrameId{1}, FrameId{2}, FrameId{5}}},
                 {StackId{3}, StackOutcome::kTruncated, {FrameId{6}}},
                 {StackId{4}, StackOutcome::kExit, {FrameId{5}}}};
}

void add_samples(Rows& rows, int count, uint32_t exec, uint32_t stack,
                 std::optional<PhaseId> span) {
  for (int each = 0; each < count; ++each) {
    rows.samples.push_back(
        {10ms * std::ssize(rows.samples), ExecId{exec}, 100, 0, StackId{stack}, span});
  }
}

}  // namespace

Rows example_rows() {
  Rows rows;
  rows.facts = {{fact::kTarget, kHostileName}};
  rows.counters = {{counter::kPeriodNs, 10'000'000},
                   {counter::kWallNs, 6'000'000'000},
                   {counter::kExitStatus, 2},
                   {"lost_samples.ring_full", 3},
                   {"lost_samples.queue_full", 4}};
  rows.processes = {{ProcessId{1}, std::nullopt, 100, 0x200}, {ProcessId{2}, ProcessId{1}, 101, 9}};
  rows.execs = {
      {ExecId{1}, ProcessId{1}, "cc1plus", "12", "/usr/bin/cc1plus", "other", false, 0s, 5s,
       used(4s, 9000)},
      {ExecId{2}, ProcessId{2}, kHostileName, "", "", "link", false, 5s, 6s, used(1s, 100)}};
  const auto add_phase = [&rows](uint32_t exec, std::optional<PhaseId> parent, const char* name,
                                 const char* category, Nanos start, Nanos end, Nanos cpu,
                                 Nanos self) {
    const auto id = static_cast<uint32_t>(rows.phases.size() + 1);
    rows.phases.push_back({PhaseId{id}, ExecId{exec}, parent, 100, name, category, start, end,
                           PhaseEnding::kReturned, false, self.count(), 100, 150, std::nullopt,
                           used(cpu, int64_t{1000} * id)});
  };
  add_phase(1, std::nullopt, "parse", "frontend", 0s, 1s, 1s, 750ms);
  add_phase(1, PhaseId{1}, "lex all-2", "preprocess", 0s, 500ms, 250ms, 250ms);
  add_phase(1, std::nullopt, "parse", "frontend", 1s, 4s, 2s, 2s);
  add_phase(2, std::nullopt, kHostileName, "link", 5s, 6s, 1s, 1s);
  add_code(rows);
  add_samples(rows, 25, 1, 1, PhaseId{2});
  add_samples(rows, 75, 1, 1, PhaseId{1});
  add_samples(rows, 150, 1, 1, PhaseId{3});
  add_samples(rows, 50, 1, 2, PhaseId{3});
  add_samples(rows, 100, 1, 4, std::nullopt);
  add_samples(rows, 100, 2, 3, PhaseId{4});
  return rows;
}

void write_recording(const std::string& path, Rows rows) {
  const Fd file = open_file(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
  RecordingWriter writer(file.get(), path);
  writer.write(rows);
  writer.finish();
}

}  // namespace phaseprof::test
