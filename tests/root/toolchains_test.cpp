// The presets, on the real tools, against each tool's own timers in the same run.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

constexpr int kRuns = 3;
constexpr const char* kSource =
    "-I/usr/src/googletest/googletest{,/include} /usr/src/googletest/googletest/src/gtest-port.cc";

// Lines of `NAME<tab>NUMBER`. Those of one name are summed.
std::map<std::string, double> parse_timers(const std::string& text) {
  std::map<std::string, double> timers;
  for (const std::string_view line : split(text, '\n')) {
    const size_t tab = line.find('\t');
    timers[std::string(line.substr(0, tab))] += std::stod(std::string(line.substr(tab)));
  }
  return timers;
}

class PeerTimers : public ProfileTest {
 protected:
  // Notes by how many times its allowance a figure of ours differs from the tool's.
  void compare(const std::string& name, double ours, double theirs, double share,
               double resolution) {
    errors_[name].push_back(std::abs(ours - theirs) / std::max(share * theirs, resolution));
    details_[name] += fmt::format(" {} for {};", ours, theirs);
  }

  void TearDown() override {
    EXPECT_FALSE(errors_.empty());
    for (auto& [name, errors] : errors_) {
      std::ranges::sort(errors);
      if (!is_in_guest()) {
        EXPECT_LE(errors[errors.size() / 2], 1) << name << ":" << details_[name];
      }
    }
  }

  double wall(const std::string& name, const std::string& tool) const {
    return phase(name, "--tool " + tool)["wall_seconds"];
  }

  std::map<std::string, double> trace_totals(const std::string& file) const {
    return parse_timers(run(
        R"(jq -r '.traceEvents[] | select(.name | startswith("Total ")) | [.name[6:], .dur / 1e6] | @tsv' )" +
        file));
  }

  // Returns the command that links a program with a large part of Go's library.
  std::string prepare_go_link() const {
    write("main.go",
          "package main\nimport \"net/http\"\nfunc main() { http.ListenAndServe(\"\", nil) }\n");
    run(R"(go list -export -deps -f '{{with .Export}}packagefile {{$.ImportPath}}={{.}}{{end}}' net/http >packages
        go tool compile -importcfg packages -p main -o main.o main.go)");
    return "$(go env GOTOOLDIR)/link -importcfg packages -benchmark=cpu -o program main.o";
  }

  // By phase, from the benchmark text of the linker or of ours.
  std::map<std::string, double> benchmark_column(const std::string& file,
                                                 const std::string& unit) const {
    return parse_timers(run(fmt::format(
        R"(awk '/^Benchmark/ {{ for (i = 3; i < NF; i++) if ($(i + 1) == "{}") print $1 "\t" $i }}' {})",
        unit, file)));
  }

 private:
  std::map<std::string, std::vector<double>> errors_;
  std::map<std::string, std::string> details_;
};

TEST_F(PeerTimers, GosLinkerHasTheSamePhasesAndTimesAsItsOwnBenchmark) {
  const std::string link = prepare_go_link();
  for (int turn = 0; turn < 5; ++turn) {
    run("record --preset go -- " + link + R"( >theirs
        $PP report phaseprof.db phases --format bench >ours
        diff <(grep -o '^Benchmark[^ ]*' theirs) <(grep -o '^Benchmark[^ ]*' ours))");
    const auto ours = benchmark_column("ours", "ns/op");
    ASSERT_GT(ours.size(), 25);
    for (const auto& [name, theirs] : benchmark_column("theirs", "ns/op")) {
      // Its total leaves out the time that it spends measuring, between every two phases.
      if (name != "BenchmarkTotalTime") {
        compare(name, ours.at(name), theirs, 0.02, 1e6);
      }
    }
  }
}

TEST_F(PeerTimers, GosLinkerAllocatesWhatItSaysInItsLargePhases) {
  run("record --preset go --allocs -- " + prepare_go_link() +
      " >theirs; $PP report phaseprof.db phases --format bench >ours");
  const auto ours = benchmark_column("ours", "B/op");
  for (const auto& [name, theirs] : benchmark_column("theirs", "B/op")) {
    if (theirs > 1e6) {
      compare(name, ours.at(name), theirs, 0.1, 0);
    }
  }
}

TEST_F(PeerTimers, GccAgreesWithItsTimeReport) {
  for (int turn = 0; turn < kRuns; ++turn) {
    run(fmt::format("record --preset gcc -- g++ -O2 -ftime-report -c {} 2>report", kSource));
    auto theirs = parse_timers(run(
        R"(sed -n 's/([^)]*)//g; s/^ phase \(.*[^ ]\) *: *[^ ]* *[^ ]* *\([^ ]*\).*/\1\t\2/p' report)"));
    compare("parse", wall("parse", "cc1plus"), theirs.at("parsing"), 0.05, 0.02);
    compare("deferred", wall("deferred", "cc1plus"), theirs.at("lang. deferred"), 0.05, 0.02);
    compare("optimize", wall("optimize and generate", "cc1plus"), theirs.at("opt and generate"),
            0.05, 0.02);
  }
}

TEST_F(PeerTimers, ClangAgreesWithItsTimeTrace) {
  for (int turn = 0; turn < kRuns; ++turn) {
    run(fmt::format("record --preset clang -- clang++ -O2 -ftime-trace -c {} -o out.o", kSource));
    const auto theirs = trace_totals("out.json");
    const double back_end = wall("back end", "clang");
    compare("front end", wall("translate", "clang") - back_end, theirs.at("Frontend"), 0.05, 0.001);
    compare("back end", back_end, theirs.at("Backend"), 0.05, 0.001);
    compare("optimize", wall("optimize", "clang"), theirs.at("Optimizer"), 0.05, 0.001);
    compare("generate code", wall("generate code", "clang"), theirs.at("CodeGenPasses"), 0.05,
            0.001);
  }
}

TEST_F(PeerTimers, LldAgreesWithItsTimeTrace) {
  run(fmt::format("clang++ -O1 -flto -c {} -o port.o; gcc -c $SRC/chain.c", kSource));
  for (int turn = 0; turn < kRuns; ++turn) {
    run(R"(record --preset lld -- clang++ -static -fuse-ld=lld -o program chain.o port.o -u _ZN7testing8internal14GetThreadCountEv \
             -Wl,--whole-archive,-lstdc++,--no-whole-archive,--unresolved-symbols=ignore-all \
             -Wl,--gc-sections,--icf=all,--time-trace,--time-trace-granularity=0)");
    const auto theirs = trace_totals("program.time-trace");
    const std::map<std::string, std::string> timers = {{"load inputs", "Load input files"},
                                                       {"link", "Link"},
                                                       {"compile bitcode", "LTO"},
                                                       {"collect sections", "markLive"},
                                                       {"fold identical code", "ICF"}};
    for (const auto& [ours, name] : timers) {
      compare(ours, wall(ours, "lld"), theirs.at(name), 0.05, 0.0005);
    }
  }
}

}  // namespace
}  // namespace phaseprof::test
