// Symbols and unwind tables are found in their less usual forms, and for code that moves.
#include <fmt/format.h>

#include <map>

#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Forms : public ProfileTest {
 protected:
  void expect_whole_chain() const {
    expect_all("*;inner*", "*;_start;*;main;outer;middle;inner*", 50);
  }
};

TEST_F(Forms, AnEmptyUnwindEntryDoesNotHideTheNextFunction) {
  write("empty.h", R"c(__asm__(".text; .cfi_startproc; .cfi_endproc");)c");
  run(R"(gcc -O1 -fno-toplevel-reorder -fuse-ld=lld -include empty.h $SRC/chain.c -o chain
         start=$(nm chain | awk '$3 == "inner" { print $1 }')
         readelf -wf chain >frames; grep -q "pc=$start\.\.$start" frames
         record -F 999 -- ./chain 200)");
  expect_whole_chain();
  // Without its tables, only a scan of the stack would find the leaf's caller.
  EXPECT_EQ(folded().count("chain;[no unwind info];*"), 0) << folded().excerpt();
}

TEST_F(Forms, DebugFrameMayBeCompressedOrInADebugFile) {
  for (const std::string change :
       {"objcopy --compress-debug-sections=zlib chain",
        "objcopy --only-keep-debug --compress-debug-sections=zstd chain chain.debug\n"
        "objcopy --strip-all --add-gnu-debuglink=chain.debug chain"}) {
    run("rm -f chain; cp $FIX/chain-debug-frame chain\n" + change +
        "\nrecord -F 999 -- ./chain 200");
    expect_whole_chain();
  }
}

TEST_F(Forms, DwarfMayBeCompressedWithZstd) {
  run("objcopy --compress-debug-sections=zstd $FIX/chain chain; record -F 999 -- ./chain 200");
  EXPECT_GE(folded().count("*;inner;burn_[i]"), 100);
  EXPECT_THAT(report("functions").at(0).text("file"), testing::EndsWith("fixtures/burn.h"));
}

TEST_F(Forms, MiniDebugInfoNamesFramesAndMarkers) {
  run(R"(objcopy --only-keep-debug $FIX/chain-bfd-pie symbols; xz symbols
         objcopy --strip-all --add-section .gnu_debugdata=symbols.xz $FIX/chain-bfd-pie chain
         record -F 999 --phase middle -- ./chain 200)");
  expect_whole_chain();
  EXPECT_EQ(phase("middle")["count"], 1);
}

TEST_F(Forms, ALibraryWithoutSectionHeadersHasItsExportedNames) {
  for (const char* style : {"gnu", "sysv"}) {
    run(fmt::format(R"(gcc -O2 -shared -fPIC -Wl,--hash-style={0} $SRC/chain.c -o {0}.so
                       llvm-objcopy --strip-sections {0}.so
                       record -F 999 -- $FIX/loader 200 ./{0}.so)",
                    style));
    expect_all("*;inner*", "loader;_start;*;main;outer;*.so+0x*;inner*", 50);
  }
}

TEST_F(Forms, AnAssemblyLabelNamesTheCodeUpToTheNext) {
  run("record -F 999 -- $FIX/labels");
  const Folded stacks = folded();
  EXPECT_GE(stacks.count("labels;_start;*;main;bare_label"), 30) << stacks.excerpt();
  EXPECT_GE(stacks.count("labels;_start;*;main;sizeless_function"), 30);
  EXPECT_EQ(stacks.count("*;main;labels+0x*"), 0);
}

TEST_F(Forms, FunctionsThatShareANameHaveRowsOfTheirOwn) {
  run("record -F 999 -- $FIX/namesakes");
  std::map<std::string, double> samples;
  for (const Row& row : report("functions")) {
    samples[row.text("function")] = row["total_samples"];
  }
  const auto scan = [this](const std::string& type) {
    return "(anonymous namespace)::scan (namesakes.cpp:" +
           run("grep -n 'void scan(" + type + "' $SRC/namesakes.cpp | cut -d: -f1 | tr '\\n' ')'");
  };
  for (const auto& [slow, quick] : std::map<std::string, std::string>{
           {"print(int)", "print(char const*)"},
           {"(anonymous namespace)::Reader::run", "(anonymous namespace)::Writer::run"},
           {scan("int"), scan("char")}}) {
    EXPECT_GE(samples[quick], 20) << quick;
    EXPECT_GT(samples[slow], samples[quick]) << slow;
  }
  EXPECT_TRUE(samples.contains("main"));
  EXPECT_GE(folded().count("*;main;print"), 100);
}

TEST_F(Forms, StaticFunctionsThatShareANameAreToldApartByTheirFiles) {
  run(R"sh(for name in first second; do
             echo "#include \"$SRC/burn.h\"
                   SEPARATE static void step(void) { burn(100); }
                   void $name(void) { step(); STAY(); }" >$name.c
           done
           echo 'void first(void), second(void); int main(void) { first(); second(); }' >main.c
           gcc -O2 first.c second.c main.c -o steps; record -F 999 -- ./steps)sh");
  EXPECT_THAT(
      run("$PP report phaseprof.db functions"),
      testing::AllOf(testing::HasSubstr("step (first.c)"), testing::HasSubstr("step (second.c)")));
}

TEST_F(Forms, CodeThatIsCopiedOverItselfKeepsItsFile) {
  run("record -F 999 -- $FIX/moving move");
  expect_all("*;toil*", "moving;_start;*;main;toil*", 50);
  run(R"(mkfifo go; $FIX/moving move first <>go >log & moving=$!
         wait_until grep -q moved log; start_recording -F 999 -p $moving
         echo >go; wait $moving; wait $recorder)");
  expect_all("*;toil*", "moving;_start;*;main;toil*", 50);
}

TEST_F(Forms, APerfMapThatIsWrittenAtExitNamesEarlierSamples) {
  run("rm $(record -F 999 -- $FIX/moving name_late)");
  expect_all("*;countdown*", "moving;_start;*;main;name_late;countdown*", 50);
  EXPECT_EQ(folded().count("*[generated]*"), 0);
}

TEST_F(Forms, ALibraryThatIsOverwrittenKeepsTheNamesOfEachVersion) {
  run(R"(cp $FIX/apple.so fruit.so
         record -F 999 -- sh -c '$FIX/loader 200 ./fruit.so; cat $FIX/berry.so >fruit.so
                                 $FIX/loader 200 ./fruit.so; : >fruit.so')");
  for (const std::string leaf : {"apple_leaf", "berry_leaf"}) {
    expect_all("*;" + leaf + "*", "loader;_start;*;main;outer;middle;" + leaf + "*", 50);
    expect_samples("*;" + leaf + "*", 0.2);
  }
}

TEST_F(Forms, AProgramThatIsStartedThroughItsLoaderIsTheTool) {
  write("markers.toml", "[[marker]]\nbinary = './chain'\nsymbol = 'middle'\ntools = ['chain']\n");
  run(R"(cp $FIX/chain .; record -F 999 --markers markers.toml -- \
           /lib64/ld-linux-x86-64.so.2 --library-path /none ./chain 200)");
  expect_all("*;inner*", "chain;phase:middle;*main;outer;middle;inner*", 50);
  EXPECT_EQ(phase("middle")["estimated"], 0);
}

}  // namespace
}  // namespace phaseprof::test
