// A symbol that exists may never be called, so each preset marker must be seen to fire.
#include "probes/presets.h"

#include <set>

#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class PeerPresets : public ProfileTest {
 protected:
  // Every marker of the preset, in each of the tools that it names.
  void expect_all_to_fire(const std::string& preset, const std::string& build,
                          const std::string& setting = "") const {
    write("port.cc", R"(#include "/usr/src/googletest/googletest/src/gtest-port.cc")");
    write("build",
          "export CPATH=/usr/src/googletest/googletest:/usr/src/googletest/googletest/include\n" +
              build);
    run(setting + "record -F 999 --preset " + preset + " -- bash -e build");
    const std::vector<Row> rows = report("phases");
    const auto expect_phase = [&](std::string_view tool, const std::string& name) {
      EXPECT_TRUE(std::ranges::any_of(rows,
                                      [&](const Row& row) {
                                        return matches_glob(tool, row.text("tool")) &&
                                               row.text("phase") == name && row["cpu_seconds"] > 0;
                                      }))
          << name << " in " << tool;
    };
    const MarkerSet set = select_presets(false, {preset});
    for (const Marker& marker : set.markers) {
      if (marker.kind == MarkerKind::kEndMark || marker.name_argument) {
        continue;
      }
      const bool is_in_library = marker.binary.empty() || marker.binary.starts_with("lib");
      for (const std::string_view tool :
           split(is_in_library ? std::string_view("*") : marker.binary, '|')) {
        expect_phase(tool, marker.name);
      }
    }
    for (const ToolRule& rule : set.tools) {
      if (!rule.phase.empty()) {
        expect_phase("*", rule.phase);
      }
    }
    EXPECT_EQ(summary()["partial_runs"], 0);
    EXPECT_TRUE(summary().is_null("warnings"));
  }
};

TEST_F(PeerPresets, Gcc) {
  expect_all_to_fire("gcc", R"(g++ -E port.cc >/dev/null; gcc -E $SRC/chain.c >/dev/null
      g++ -O1 --param ggc-min-heapsize=4096 -flto -ffat-lto-objects -c port.cc
      gcc -O2 -flto -ffat-lto-objects -c $SRC/chain.c; gcc -O2 -flto=2 chain.o)");
}

TEST_F(PeerPresets, As) {
  expect_all_to_fire("as", "gcc -c $SRC/chain.c");
  EXPECT_EQ(phase("assemble")["cpu_seconds"], summary()["cpu_seconds_by_category.assemble"]);
}

TEST_F(PeerPresets, Ld) {
  expect_all_to_fire(
      "ld",
      "for linker in bfd gold mold; do gcc -fuse-ld=$linker -Wl,--gc-sections $SRC/chain.c; done");
  EXPECT_EQ(report("phases --tool as").size(), 1)
      << "the assembler has libbfd too, but not its phases";
  EXPECT_EQ(phase("link", "--tool mold").text("category"), "link");
}

TEST_F(PeerPresets, Clang) {
  expect_all_to_fire("clang", "clang++ -E port.cc >/dev/null; clang++ -O1 -c port.cc");
}

TEST_F(PeerPresets, Lld) {
  expect_all_to_fire("lld",
                     "clang -O2 -flto=thin -fuse-ld=lld -Wl,--gc-sections,--icf=all $SRC/chain.c");
}

constexpr const char* kNewestClang =
    R"(PATH=$(bash -c '. $SRC/../../scripts/lib/common.sh; debian_clang $newest_clang'):$PATH )";

TEST_F(PeerPresets, NewestClang) {
  expect_all_to_fire("clang", "clang++ -E port.cc >/dev/null; clang++ -O1 -c port.cc",
                     kNewestClang);
}

TEST_F(PeerPresets, NewestLld) {
  expect_all_to_fire("lld",
                     "clang -O2 -flto=thin -fuse-ld=lld -Wl,--gc-sections,--icf=all $SRC/chain.c",
                     kNewestClang);
}

TEST_F(PeerPresets, Rustc) {
  expect_all_to_fire("rustc", "/usr/bin/rustc -O $SRC/crab.rs; rustc -O $SRC/crab.rs",
                     R"(new=$(bash -c '. $SRC/../../scripts/lib/common.sh; debian_new_rustc')
     PATH=$new/usr/bin:$PATH LD_LIBRARY_PATH=$new/usr/lib:$new/usr/lib/x86_64-linux-gnu )");
  EXPECT_EQ(phase("analysis")["count"], 2);
}

TEST_F(PeerPresets, RustcFailsAsItWouldHave) {
  write("wrong.rs", "fn main() { let number: u8 = \"text\"; }");
  const Outcome alone = attempt("/usr/bin/rustc wrong.rs");
  const Outcome probed = attempt("record --preset rustc -- /usr/bin/rustc wrong.rs");
  EXPECT_EQ(probed.status, 1);
  EXPECT_EQ(probed.err, alone.err);
  EXPECT_EQ(phase("analysis")["count"], 1);
}

TEST_F(PeerPresets, Go) {
  expect_all_to_fire("go", "go build -a -o program $SRC/gopher.go");
  EXPECT_EQ(phase("loadlib").text("category"), "link");
  EXPECT_EQ(phase("archive").text("endings"), "next_mark=1") << "the end marker closes the last";
}

}  // namespace
}  // namespace phaseprof::test
