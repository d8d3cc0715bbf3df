#include <fmt/format.h>

#include "model/ids.h"
#include "store/format.h"
#include "tests/support/shell.h"

namespace phaseprof::test {
namespace {

using Compatibility = ShellTest;

// A view may gain keys, but must keep each that it had, with its value.
constexpr const char* kKeeps = R"jq(
    $now[0] as $now | .[$view] // empty | . as $was
    | [paths(type != "object" and type != "array") as $path
       | select(($was | getpath($path)) != ($now | getpath($path))) | $path | tostring]
    | "\($view): \(.)")jq";

TEST_F(Compatibility, ARecordingOfEachFormatSaysWhatItSaidWhenItWasMade) {
  write("keeps.jq", kKeeps);
  for (uint32_t format = 1; format <= raw(kNewestFormat); ++format) {
    const std::string stem = source_path(fmt::format("tests/recordings/format-{}", format));
    EXPECT_EQ(run(fmt::format(
                  R"(for view in summary steps phases processes functions calls utilization; do
          $PP report {0}.db $view --format json >now
          jq -r --arg view $view --slurpfile now now -f keeps.jq {0}.jsonl
        done)",
                  stem)),
              "summary: []\nsteps: []\nphases: []\nprocesses: []\nfunctions: []\ncalls: []\n"
              "utilization: []\n");
    EXPECT_THAT(run("$PP annotate " + stem + ".db chain:inner"), testing::HasSubstr("burn.h"));
  }
}

}  // namespace
}  // namespace phaseprof::test
