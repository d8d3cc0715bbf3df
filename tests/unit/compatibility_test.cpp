#include <fmt/format.h>

#include "base/text.h"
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
    const std::string views = run("jq -r 'keys[0]' " + stem + ".jsonl");
    EXPECT_THAT(views, testing::StartsWith("summary\nsteps\nphases\nprocesses\nfunctions\n"));
    for (const std::string_view view : split(views, '\n')) {
      EXPECT_EQ(run(fmt::format(R"($PP report {0}.db {1} --format json >now
                                   jq -r --arg view {1} --slurpfile now now -f keeps.jq {0}.jsonl)",
                                stem, view)),
                fmt::format("{}: []\n", view));
    }
  }
  EXPECT_THAT(run("$PP annotate " + source_path("tests/recordings/format-1.db") + " chain:inner"),
              testing::HasSubstr("burn.h"));
}

}  // namespace
}  // namespace phaseprof::test
