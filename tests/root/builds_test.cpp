// Real builds, with the presets on, as people run them.
#include <fmt/format.h>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class PeerBuilds : public ProfileTest {
 protected:
  void expect_whole_googletest(const std::string& compiler, const std::string& generator) const {
    run(fmt::format(
        R"(cmake -S /usr/src/googletest -B out -G '{}' -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER={}
                       $PP record -F 499 --folded out.folded -- cmake --build out -j2 2>screen; [ $(wc -l <screen) -le 25 ])",
        generator, compiler));
    const Row totals = summary();
    EXPECT_GE(totals["samples"], 2000);
    EXPECT_GE(totals["whole_stack_ratio"], 0.995);
    EXPECT_EQ(totals["partial_runs"], 0);
    for (const std::string category : {"frontend", "optimize", "codegen"}) {
      EXPECT_GT(totals["cpu_seconds_by_category." + category], 0.05 * totals["cpu_seconds"])
          << category;
    }
    expect_nothing_lost();
    run("sort -c out.folded");
    // The totals that a summary is read from are those of the programs and phases.
    const Row counted = report("summary --tool '*'").at(0);
    for (const std::string key :
         {"processes", "peak_rss_bytes", "cpu_seconds_by_category.optimize", "cpu_seconds"}) {
      EXPECT_EQ(counted[key], totals[key]) << key;
    }
  }
};

TEST_F(PeerBuilds, GoogletestWithGccAndMakeHasWholeStacksAndAStepForEachEdge) {
  expect_whole_googletest("g++", "Unix Makefiles");
  EXPECT_EQ(run("$PP report phaseprof.db steps --format json | jq -r '.[].name' | sort"),
            run(R"(cmake -S /usr/src/googletest -B edges -G Ninja >/dev/null
                   ninja -C edges -t targets all | awk -F': ' '$2 ~ /^CXX_/ { print $1 }' | sort)"));
  EXPECT_GE(folded().share("cc1plus;phase:parse;*_start;*;main;toplev::main;*;c_parse_file*",
                           "*;c_parse_file*"),
            0.995);
}

TEST_F(PeerBuilds, GoogletestWithClangAndNinjaHasWholeStacksAndTheStepsOfItsLog) {
  expect_whole_googletest("clang++", "Ninja");
  const std::vector<Row> edges = parse_rows(run(R"(tail -n +2 out/.ninja_log |
      jq -Rs 'split("\n")[:-1] | map(split("\t") | {name: .[3], seconds: (((.[1] | tonumber) - (.[0] | tonumber)) / 1000)})')"));
  EXPECT_EQ(summary()["steps"], edges.size());
  for (const Row& edge : edges) {
    EXPECT_NEAR(report("steps --step " + edge.text("name")).at(0)["wall_seconds"], edge["seconds"],
                std::max(0.05 * edge["seconds"], 0.02));
  }
  EXPECT_GE(
      folded().share("clang;phase:compile;phase:translate;*;cc1_main;*", "*;clang::Parser::*"),
      0.995);
}

TEST_F(PeerBuilds, ThreeHundredTinyCompilesAreWholeAndAllTheirCpuIsSampled) {
  write("tiny.c", "int main(void) { return 0; }\n");
  const double kernels = std::stod(
      run(R"($PP record -q -F 499 -- bash -c 'for i in {1..300}; do gcc -c tiny.c; done; times' |
      tr ms '  ' | awk '{ s += 60 * ($1 + $3) + $2 + $4 } END { print s }')"));
  const Row totals = summary();
  EXPECT_GE(totals["whole_stack_ratio"], 0.98);
  EXPECT_EQ(phase("parse")["count"], 300);
  if (!is_in_guest()) {
    EXPECT_NEAR(totals["sampled_cpu_seconds"] / kernels, 1, 0.05);
  }
}

TEST_F(PeerBuilds, OutputsAreByteIdenticalAlsoIfTheRecorderIsKilledHalfway) {
  write("build", R"(mkdir "$1"; cd "$1"
      half() {
        g++ -O2 -c $SRC/exits.cpp -o gcc$1.o; g++ gcc$1.o -o bfd$1
        clang++ -std=c++17 -O2 -c $SRC/exits.cpp -o clang$1.o; clang++ -fuse-ld=lld clang$1.o -o lld$1
        /usr/bin/rustc -O --emit obj $SRC/crab.rs -Ccodegen-units=1 --remap-path-prefix $PWD=. -o rust$1.o
      }
      half 1 & first=$!
      until [ -e gcc1.o ]; do sleep 0.01; done
      half 2 & second=$!
      until [ -e clang1.o ]; do sleep 0.01; done
      [ "$1" != killed ] || kill -KILL $PPID
      wait $first; wait $second; go build -trimpath -o go $SRC/gopher.go; cksum *)");
  const std::string alone = run("bash -e build alone");
  EXPECT_THAT(alone, testing::HasSubstr("rust2.o"));
  EXPECT_EQ(run("$PP record -q -- bash -e build probed"), alone);
  EXPECT_GT(summary()["marker_hits"], 100);
  EXPECT_EQ(run("$PP record -q -- bash -e build killed | cat || true"), alone);
}

}  // namespace
}  // namespace phaseprof::test
