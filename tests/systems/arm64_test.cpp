// The cross-built package, in an arm64 guest. The guest records, and this machine's phaseprof reads
// the recordings.
#include <fmt/format.h>

#include "base/text.h"
#include "tests/support/profile.h"
#include "tests/support/subjects.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Arm64Test : public ProfileTest {
 protected:
  Arm64Test() { script_limit_seconds_ = 3600; }

  // Builds a fixture here, as the guest's compilers are slow. It signs its return addresses.
  void cross_compile(const std::string& source, const std::string& flags = "") const {
    run(fmt::format(
        "aarch64-linux-gnu-{} -O2 -pthread -fomit-frame-pointer "
        "-mbranch-protection=standard $SRC/{} -o {} {}",
        source.ends_with(".c") ? "gcc" : "g++", source, source.substr(0, source.find('.')), flags));
  }

  // The guest gets this test's folder. There, `keep NAME OPTION...` records into NAME.db, and that
  // file comes back, like all else in /results.
  void run_in_guest(const std::string& packages, const std::string& script) const {
    write("guest.sh", R"(cd "$1"; SRC=$2 FIX=$1 PP=phaseprof; . $SRC/../support/prelude.sh
        dpkg-deb -x "$3" /tmp/package; cp -r /tmp/package/{etc,usr} /
        keep() { echo "$SECONDS s: $1" >&2; phaseprof record -q -o /results/$1.db "${@:2}"; }
        )" + script);
    run(fmt::format(
        R"(GUEST_MACHINE=arm64 GUEST_PACKAGES='{}' GUEST_FILES=$PWD GUEST_RESULTS=$PWD GUEST_TIMEOUT=3500 \
           $SRC/../guest/run 6.1 bash $PWD/guest.sh $PWD $SRC $(dirname $PP)-arm64/phaseprof_*.deb)",
        packages));
  }

  void expect_whole(const std::string& name, int64_t least_samples) {
    recording_ = name + ".db";
    const Folded stacks = folded();
    const int64_t cut = stacks.count("*;[truncated]*") + stacks.count("*;[no *");
    EXPECT_GE(stacks.count("*"), least_samples) << name;
    EXPECT_LE(cut, stacks.count("*") / 200) << name << "\n" << stacks.excerpt("*;[no *");
    std::cout << fmt::format("{}: {} of {} stacks are cut\n", name, cut, stacks.count("*"));
  }
};

class Arm64 : public Arm64Test {
 protected:
  void check_compiler(const std::string& tool, const std::vector<std::string>& phases) {
    SCOPED_TRACE(tool);
    expect_whole(tool, 400);
    for (const std::string& name : phases) {
      EXPECT_THAT(phase(name).text("endings"), testing::AnyOf("returned=1", "tail_call=1")) << name;
    }
    const Folded chains = subject_chains(path(recording_), false);
    for (const char* chain :
         {";file:*/main.cpp;file:*/include/outer.h:1;file:*/include/plain.h:2",
          ";file:*/main.cpp;file:*/include/outer.h:1;file:*/include/expanded.h:5",
          ";file:*/main.cpp;template:forest::tree*", ";function:work::mixer::mix;pass:*"}) {
      EXPECT_GE(chains.count(tool + chain), 5) << chain << "\n" << chains.excerpt();
    }
    EXPECT_LE(chains.share("*;none:unreadable"), 0.01);
    EXPECT_TRUE(summary().is_null("warnings")) << summary().text("warnings.0");
  }

  void check_throw() {
    recording_ = "throws.db";
    EXPECT_EQ(phase("throws").text("endings"), "unwound=1");
    EXPECT_EQ(read("throws.out"), "throws\nthrown\n122\n");
    expect_all("*;afterwards*", "exits;_start;*;main;afterwards*");
    EXPECT_GE(folded().count("exits;phase:throws;_start;*;main;throws*"), 5);
  }

  // clang 14's unwind tables are wrong in a prologue and in an epilogue, where the traps are.
  void check_samples_in_traps() {
    recording_ = "brief.db";
    EXPECT_GE(folded().count("*;brief*"), 20);
    EXPECT_EQ(phase("brief").text("endings"), "returned=3000");
  }

  void check_go_linker() {
    recording_ = "link.db";
    EXPECT_GE(folded().share("*runtime.goexit;*", "*;runtime.systemstack;*"), 0.9)
        << folded().excerpt("*;[truncated]*");
    EXPECT_GT(phase("loadlib")["cpu_seconds"], 0);
    EXPECT_EQ(run("$PP report link.db phases --format bench | grep -o '^Benchmark[^ -]*'"),
              run("grep -o '^Benchmark[^ -]*' link.out"));
    expect_all("*loadlib;*Link).loadlib*", "go-link;phase:loadlib;runtime.goexit;runtime.main;*",
               5);
  }
};

TEST_F(Arm64, CompilersMarkersGoAndTheService) {
  cross_compile("exits.cpp");
  run("clang --target=aarch64-linux-gnu -O2 $SRC/brief.c -o brief");
  write("main.go", "package main\nfunc main() { println() }\n");
  run("$SRC/causes/make_project");
  run_in_guest("arm64", R"(
      phaseprof doctor
      cd build
      keep cc1plus -F 49 -- g++ -std=c++17 -O1 -I../linked -c ../main.cpp
      keep clang -F 49 -- clang++ -std=c++17 -O1 -I../linked -c ../main.cpp
      cd ..
      keep throws -F 999 --no-presets --phase throws -- ./exits throws >/results/throws.out
      keep brief -F 999 --no-presets --phase brief --marker-budget 1000000 -- ./brief
      go tool compile -p main -o main.o main.go
      keep link -F 499 -- $(go env GOTOOLDIR)/link -benchmark=cpu -o program main.o >/results/link.out
      make_group; start_service; echo 'int one;' >one.c; in_group gcc -c one.c
      wait_until metric_reaches 'phase_duration_seconds_count.phase="parse",tool="cc1"' 1
      curl -sf $url/metrics >/results/metrics; stop_service
      for view in phases functions; do phaseprof report $SRC/../recordings/format-2.db $view --format json; done >/results/theirs)");
  check_compiler("cc1plus", {"parse", "deferred", "optimize and generate"});
  check_compiler("clang", {"compile", "translate", "deferred", "optimize", "generate code"});
  check_throw();
  check_samples_in_traps();
  check_go_linker();
  run("promtool check metrics <metrics");
  EXPECT_EQ(read("theirs"),
            run("for view in phases functions; do "
                "$PP report $SRC/../recordings/format-2.db $view --format json; done"));
}

class Arm64Long : public Arm64Test {
 protected:
  void check_exits() {
    for (const auto& [function, ending] : {std::pair{"jumps", "unwound=1"},
                                           {"tail_calls", "tail_call=1"},
                                           {"recurses", "returned=1"},
                                           {"exits", "exited=1"}}) {
      recording_ = fmt::format("{}.db", function);
      EXPECT_EQ(phase(function).text("endings"), ending);
    }
  }

  void check_calls(const std::string& name) {
    recording_ = name + ".db";
    std::vector<double> counts;
    for (const Row& row : report("calls")) {
      counts.push_back(row["count"]);
    }
    EXPECT_THAT(counts, ElementsAre(1, 10, 20, 40, 80, 160, 320, 640, 1140, 1280, 740, 200, 20))
        << name;
  }

  void check_annotation() {
    std::string addresses;
    for (const Row& row : parse_rows(run("$PP annotate chain.db inner --format json"))) {
      addresses += fmt::format("{:x}\n", static_cast<uint64_t>(row["address"]));
    }
    EXPECT_EQ(
        addresses,
        run(R"(aarch64-linux-gnu-objdump -d --disassemble=inner chain | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p')"));
  }

  void check_switched_stacks() {
    for (const auto& [way, stack] :
         {std::pair{"heap_context", "switching;*;first_function;toil*"},
          {"zero_return", "switching;last_function;toil*"},
          {"raw_clone", "switching;start_thread_on;first_function;toil*"}}) {
      recording_ = fmt::format("{}.db", way);
      expect_all("*;toil*", stack, 5);
    }
    recording_ = "segments.db";
    EXPECT_GE(
        folded().count("switching;_start;*;main;*;call_on;*;call_on;*;call_on;*;descend;toil*"), 5)
        << folded().excerpt();
  }

  void check_runtimes() {
    expect_whole("python", 100);
    expect_all("*;produce (places.py);stay (places.py);*",
               "*;_PyEval_EvalFrameDefault*;<module> (places.py);*", 5);
    recording_ = "javac.db";
    EXPECT_GE(
        folded().share("*;JavaMain;*;com.sun.tools.javac.Main.main;*", "*com.sun.tools.javac.*"),
        0.98)
        << folded().excerpt("*;[no *");
    EXPECT_GE(folded().count("*.Attr.attribClass;*"), 5);
    EXPECT_LE(folded().share("*;[generated];[generated];*"), 0.02);
    recording_ = "crossing.db";
    EXPECT_GE(folded().count("crossing;runtime.goexit;*;runtime.asmcgocall;c_visit;c_toil*"), 10);
    EXPECT_LE(folded().share("crossing;[*", "*toil*"), 0.02) << folded().excerpt("crossing;[*");
    EXPECT_GE(
        folded().count(
            "crossing;runtime.goexit;runtime.main;main.main;*;c_visit;*;main.goVisit;main.toil*"),
        10)
        << folded().excerpt();
  }
};

TEST_F(Arm64Long, AllElse) {
  cross_compile("exits.cpp");
  cross_compile("chain.c");
  cross_compile("allocate.cpp");
  cross_compile("switching.c");
  cross_compile("annotated.c", "-include $SRC/../../userspace/instrument/phaseprof.h");
  cross_compile("called.cpp", "-finstrument-functions");
  run("mv called instrumented");
  cross_compile("called.cpp", "-fno-optimize-sibling-calls");
  run(R"(export GOARCH=arm64 CGO_ENABLED=1 CC=aarch64-linux-gnu-gcc CGO_CFLAGS='-O2 -fomit-frame-pointer'; here=$PWD
         go build $SRC/gopher.go; cd $SRC/crossing; go build -o $here/crossing .)");
  run_in_guest("arm64 arm64_long", R"(
      for way in jumps tail_calls recurses exits; do keep $way -F 499 --no-presets --phase $way -- ./exits $way || true; done
      keep probed --no-presets --calls main --calls 'tree::fib*' --throttle-count 0 -- ./called fibonacci
      keep instrumented --no-presets --instrumented --throttle-count 0 --exclude 'std::*' --exclude '__gnu*' -- ./instrumented fibonacci
      keep chain --no-presets -F 499 -- ./chain 500
      keep annotated --no-presets -- ./annotated
      keep allocate --no-presets --allocs --phase allocate:keep -- ./allocate
      for way in heap_context zero_return raw_clone segments; do keep $way --no-presets -- ./switching $way; done
      keep gopher --no-presets --phase main.marked=marked -- ./gopher
      keep crossing --no-presets -F 199 -- ./crossing
      PYTHONUTF8=1 keep python --no-presets -F 199 -- python3 $SRC/runtimes/places.py
      keep javac --no-presets -F 49 -- /usr/lib/jvm/default-java/bin/javac -d . $SRC/runtimes/Places.java
      printf 'second: first\n\tcp first second\nfirst:\n\tsleep 1; cp Makefile first\n' >Makefile
      keep make --no-presets -- make -s)");
  check_exits();
  check_calls("probed");
  check_calls("instrumented");
  check_annotation();
  check_runtimes();
  recording_ = "annotated.db";
  EXPECT_EQ(phase("emit").text("endings"), "returned=2");
  recording_ = "allocate.db";
  EXPECT_EQ(phase("keep")["alloc_bytes"], 1'000'000);
  check_switched_stacks();
  recording_ = "gopher.db";
  EXPECT_EQ(phase("marked").text("endings"), "returned=8");
  EXPECT_THAT(run("$PP whatif make.db --touch Makefile"), HasSubstr("second"));
}

}  // namespace
}  // namespace phaseprof::test
