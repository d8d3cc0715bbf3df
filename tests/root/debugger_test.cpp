#include <fmt/format.h>

#include "analysis/recording/loading.h"
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

// The frames that led to `toil`, inlined ones included. A library's go by its name, as its
// functions have aliases; the program's go by function and line.
std::optional<std::string> callers_of_work(const Recording& recording, const StackRow& stack) {
  std::string text;
  for (const FrameId frame : stack.frames) {
    const std::string_view file = base_name(recording.file(recording.frame(frame).file_id).path);
    for (const SymbolRow& symbol : recording.symbols(frame)) {
      const std::string& function = recording.name(symbol.function);
      if (function == "toil") {
        return text;
      }
      text += file == "places" ? fmt::format("{}:{}\n", function, symbol.line.value_or(0))
                               : fmt::format("{}\n", file);
    }
  }
  return std::nullopt;
}

class PeerDebugger : public ProfileTest, public testing::WithParamInterface<std::string> {};

TEST_P(PeerDebugger, FramesEqualGdbsBacktrace) {
  run(fmt::format(R"(gdb -q -nx -batch -x $SRC/backtrace.py --args $FIX/places {0} 1
                     record -F 499 -- $FIX/places {0} 100)",
                  GetParam()));
  const Recording recording = load_recording(path("phaseprof.db"));
  int compared = 0;
  for (const StackRow& stack : recording.rows().stacks) {
    if (const std::optional<std::string> callers = callers_of_work(recording, stack)) {
      ASSERT_EQ(*callers, read("backtrace"));
      ++compared;
    }
  }
  EXPECT_GT(compared, 0);
}

INSTANTIATE_TEST_SUITE_P(Stacks, PeerDebugger,
                         testing::Values("callback", "signalled", "signal_stack", "thread", "deep",
                                         "large_frame"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace phaseprof::test
