// The verdict on builds that real tools hold back in different ways. Where the verdict is a share
// of the wall time, the test needs a machine that is otherwise idle, and is in a Load suite.
#include <fmt/format.h>

#include "tests/root/driver_test.h"

namespace phaseprof::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

using PeerChains = DriverTest;
using LoadDrivers = DriverTest;

TEST_F(PeerChains, APrecompiledHeaderOrAModuleComesBeforeTheObjectThatReadsIt) {
  write("all.h", "#ifndef ALL\n#define ALL\ninline int corners() { return 4; }\n#endif\n");
  write("shapes.cppm", "export module shapes;\nexport int corners() { return 4; }\n");
  write("includes.cpp", "#include \"all.h\"\nint main() { return corners(); }\n");
  write("imports.cpp", "import shapes;\nint main() { return corners(); }\n");
  for (const auto& [first, second, made, object] :
       std::initializer_list<std::array<std::string, 4>>{
           {"g++ -x c++-header -c all.h", "g++ -c includes.cpp", "all.h.gch", "includes.o"},
           {"clang++ -x c++-header all.h -o all.pch",
            "clang++ -include-pch all.pch -c includes.cpp", "all.pch", "includes.o"},
           {"g++ -std=c++20 -fmodules-ts -x c++ -c shapes.cppm",
            "g++ -std=c++20 -fmodules-ts -c imports.cpp", "shapes.o", "imports.o"},
           {"clang++ -std=c++20 --precompile shapes.cppm",
            "clang++ -std=c++20 -fprebuilt-module-path=. -c imports.cpp", "shapes.pcm",
            "imports.o"}}) {
    write("Makefile", fmt::format("all:\n\t{}\n\t{}\n", first, second));
    run("rm -f all.h.gch; record -- make");
    EXPECT_THAT(chain(), ElementsAre(made, object));
    EXPECT_THAT(column("kind"), ElementsAre("compile", "compile"));
  }
}

TEST_F(LoadDrivers, CmakesOrderingOfTargetsIsNotAChain) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
      project(layers C)
      set(CMAKE_C_COMPILER_LAUNCHER sh ${CMAKE_SOURCE_DIR}/slowly)
      add_library(low STATIC one.c)
      add_library(high STATIC one.c)
      add_executable(app main.c)
      target_link_libraries(high low)
      target_link_libraries(app high))");
  write("slowly", "$FIX/chain 500; exec \"$@\"\n");
  run("cmake -B out -G 'Unix Makefiles'; record -- make -C out -j4");
  EXPECT_EQ(summary().text("bound"), "ordering");
  EXPECT_EQ(
      std::ranges::count_if(chain(), [](const std::string& name) { return name.ends_with(".o"); }),
      1);

  // The three compiles are as long as each other. Only their order keeps them from running at once.
  run("record -- make -B -C out -j1");
  const auto predicted = [this](const std::string& flags) {
    return parse_rows(run("$PP whatif phaseprof.db --format json --cores 4 " + flags)).at(0);
  };
  const double serial = predicted("--jobs 1")["wall_seconds"];
  EXPECT_GT(predicted("--jobs 4")["wall_seconds"], 0.9 * serial);
  EXPECT_THAT(run("$PP whatif phaseprof.db --jobs 4"), testing::Not(HasSubstr("CMake")));
  EXPECT_LT(predicted("--jobs 4 --no-ordering")["wall_seconds"], 0.7 * serial);

  run("sqlite3 phaseprof.db 'alter table drivers drop column follows'");
  EXPECT_THAT(run("$PP whatif phaseprof.db --jobs 4"), HasSubstr("far too low. CMake's makefiles"));
}

TEST_F(LoadDrivers, ANinjaPoolIsOrderingAndNotAChain) {
  write("build.ninja",
        "pool heavy\n  depth = 1\nrule slow\n  command = $$FIX/chain 200 >$out\n  pool = heavy\n"
        "build 1: slow\nbuild 2: slow\nbuild 3: slow\nbuild 4: slow\n");
  run("record -- ninja -j4");
  EXPECT_EQ(summary().text("bound"), "ordering");
  EXPECT_THAT(chain(), SizeIs(1));
}

TEST_F(LoadDrivers, TheSlotsThatHeldTheBuildBackAreTheOnesReported) {
  write("inner", "many: 1 2 3 4\n1 2 3 4:\n\t$(FIX)/chain 200 >$@.out\none:\n\ttouch one.out\n");
  write("Makefile",
        "include inner\nloses:\n\tmake -f inner\nforces: many\n\t$(MAKE) -j16 -f inner one\n");
  run("record -- make -j4 $(losable_jobserver) loses");
  EXPECT_EQ(summary().text("bound"), "slots");
  EXPECT_EQ(summary()["slots"], 1);
  EXPECT_THAT(screen(), HasSubstr("jobserver"));
  EXPECT_THAT(chain(), SizeIs(1));
  run("record -- make -j1 forces");
  EXPECT_EQ(summary().text("bound"), "slots");
  EXPECT_EQ(summary()["slots"], 1);
  EXPECT_THAT(chain(), SizeIs(1));
}

TEST_F(LoadDrivers, ShellCallsThatTakeMostOfTheTimeAreBlamedAndTheCompilesAreNot) {
  write("Makefile",
        "PARTS := $(foreach part,1 2 3 4 5 6 7 8,$(shell sleep 0.2))\none.o:\n\tgcc -c one.c\n");
  for (const std::string rest : {"", "| cat", "--output-sync | cat"}) {
    run("record -- make -B -j4 " + rest);
    EXPECT_EQ(summary().text("bound"), "unknown") << rest;
    EXPECT_THAT(screen(), HasSubstr("8 $(shell) calls")) << rest;
  }
}

TEST_F(LoadDrivers, StepsThatFillTheSlotsButOnlyWaitAreNotBoundBySlots) {
  write("Makefile", "all: 1 2\n1 2:\n\t$(WAIT) && touch $@.out\n");
  write("slow.py", R"(import socket, time
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
clients = [listener.accept() for _ in range(2)]
time.sleep(1)
)");
  for (
      const auto& [reason, script] : std::initializer_list<std::array<std::string, 2>>{
          {"sleep", "record -- make -j2 WAIT='sleep 1'"},
          {"network", R"sh(python3 slow.py >port & wait_until [ -s port ]
                          record -- make -j2 SHELL=bash WAIT="cat </dev/tcp/127.0.0.1/$(cat port)")sh"},
          {"lock",
           R"(flock guard sh -c 'touch held; until [ -e 2.queued ]; do sleep 0.05; done; sleep 1' & wait_until [ -e held ]
                       record -- make -j2 WAIT='touch $@.queued; flock guard true')"}}) {
    run(script);
    EXPECT_EQ(summary().text("bound"), "waiting") << reason;
    EXPECT_GT(step("2.out")["wait_seconds." + reason], 0.8) << reason;
  }
}

TEST_F(LoadDrivers, CargosPipelinedCratesAreOneChainWhoseOverlapCountsOnce) {
  // The pauses stand for a long front end, before the metadata is written, and long code
  // generation.
  write("slowly", R"(#!/bin/sh
      case "$*" in *'--crate-name base '*) after=0.7 ;; *'--crate-name middle '*) after=1.5 ;; *) exec "$@" ;; esac
      sleep 0.7 && "$@" && sleep $after)");
  run(R"(export CARGO_HOME=$PWD/.home PATH=/usr/bin:$PATH RUSTC_WRAPPER=$PWD/slowly; chmod +x slowly
      for crate in base middle app; do
        mkdir -p $crate/src; printf '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n' $crate >$crate/Cargo.toml
      done
      echo 'pub fn f() {}' >base/src/lib.rs
      echo 'pub fn f() { base::f() }' >middle/src/lib.rs; echo 'base = { path = "../base" }' >>middle/Cargo.toml
      echo 'fn main() { middle::f() }' >app/src/main.rs; echo 'middle = { path = "../middle" }' >>app/Cargo.toml
      cd app; record -o ../phaseprof.db -- cargo build --offline -j4)");
  ASSERT_THAT(names(), ElementsAre("base", "middle", "app"));
  EXPECT_LT(step("middle")["start_seconds"],
            step("base")["start_seconds"] + step("base")["wall_seconds"]);
  EXPECT_THAT(chain(), ElementsAre("base", "middle", "app"));
  const double span =
      step("app")["start_seconds"] + step("app")["wall_seconds"] - step("base")["start_seconds"];
  EXPECT_NEAR(summary()["chain_seconds"], span, 0.1 * span);
}

}  // namespace
}  // namespace phaseprof::test
