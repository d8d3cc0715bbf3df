// A frame has the name of the very file that ran, or no name.
#include <fmt/format.h>

#include "analysis/recording/loading.h"
#include "base/text.h"
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

class Names : public ProfileTest {
 protected:
  void expect_chain_with_lines() const {
    expect_all("*;inner*", "*;main;outer;middle;inner*", 50);
    expect_samples("*;inner*", 0.2);
    const Row top = report("functions").at(0);
    EXPECT_EQ(top.text("function"), "burn");
    EXPECT_THAT(top.text("file"), testing::EndsWith("fixtures/burn.h"));
    EXPECT_THAT(run(fmt::format("sed -n {}p $SRC/burn.h", top["line"])),
                testing::HasSubstr("turn < TURNS"));
  }
};

constexpr const char* kSplit =
    "objcopy --only-keep-debug $FIX/chain chain.debug; strip -o chain $FIX/chain\n";

TEST_F(Names, DwarfGivesInlinedFramesFilesAndLines) {
  run("record -F 999 -- $FIX/chain 200");
  expect_chain_with_lines();
  EXPECT_GE(folded().count("*;inner;burn_[i]"), 100);
}

TEST_F(Names, AStrippedFunctionIsOneFrameNamedByItsStart) {
  const std::string start = run(R"(strip -o chain $FIX/chain; record -F 999 -- ./chain 200
                                   nm $FIX/chain | awk '$3 == "inner" { sub(/^0*/, "", $1); printf "%s", $1 }')");
  EXPECT_GE(folded().count("chain;chain+0x*;chain+0x" + start), 100) << folded().excerpt();
}

TEST_F(Names, ADebugLinkIsFollowed) {
  run(kSplit + std::string(R"(mkdir .debug; mv chain.debug .debug
      objcopy --add-gnu-debuglink=.debug/chain.debug -R .note.gnu.build-id chain; record -F 999 -- ./chain 200)"));
  expect_chain_with_lines();
}

TEST_F(Names, ADebugFileOfAnotherBuildOrAFifoIsNotUsed) {
  run(kSplit + std::string(R"(objcopy --add-gnu-debuglink=chain.debug chain
      cp $FIX/apple chain.debug; mkdir .debug; mkfifo .debug/chain.debug; record -F 999 -- ./chain 200)"));
  EXPECT_GE(folded().count("chain;chain+0x*"), 100);
  expect_samples("chain;chain+0x*", 0.2);
}

TEST_F(Names, ABuildIdFileIsFoundInTheTargetsRoot) {
  run(kSplit + std::string(R"(id=$(readelf -n chain | awk '/Build ID/ { print $3 }')
      mkdir -p root/usr/lib/debug/.build-id/${id:0:2}; mv chain.debug root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
      cp --parents $(ldd chain | grep -o '/[^ ]*') root; mv chain root
      record -F 999 -- chroot root /chain 200)"));
  expect_chain_with_lines();
}

using PeerNames = Names;

TEST_F(PeerNames, DebuginfodIsAskedOnlyOnRequest) {
  run(kSplit + std::string(R"script(mkdir served; mv chain.debug served
      id=$(readelf -n chain | awk '/Build ID/ { print $3 }')
      # A network of its own, where the port is free and nothing else can be reached.
      export -f wait_until; export DEBUGINFOD_CACHE_PATH=$PWD/cache id; unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
      unshare -n bash -ec 'ip link set lo up; debuginfod -p 8002 -d :memory: -F served 2>/dev/null &
        url=http://127.0.0.1:8002
        wait_until sh -c "rm -rf trial; DEBUGINFOD_CACHE_PATH=trial DEBUGINFOD_URLS=$url debuginfod-find debuginfo $id"
        DEBUGINFOD_URLS=$url $PP record -q --no-presets -F 999 --folded unasked.folded -- ./chain 200
        $PP record -q --no-presets -F 999 --debuginfod $url -- ./chain 200')script"));
  EXPECT_EQ(parse_folded(read("unasked.folded")).count("*inner*"), 0);
  expect_chain_with_lines();
}

TEST_F(Names, GeneratedCodeIsNamedByItsPerfMap) {
  run("rm $(record -F 999 -- $FIX/places generated 200)");
  expect_all("*jitted loop*", "places;_start;*;generated;jitted loop*", 100);
}

TEST_F(Names, ALibraryAtTheAddressOfAnUnloadedOneHasItsOwn) {
  const std::string printed = run("record -F 999 -- $FIX/loader 150 $FIX/apple.so $FIX/berry.so");
  const auto addresses = split(printed, '\n');
  ASSERT_EQ(addresses.at(0), addresses.at(1));
  expect_samples("*;main;outer;middle;apple_leaf*", 0.15);
  expect_samples("*;main;outer;middle;berry_leaf*", 0.15);
}

TEST_F(Names, NoneSurvivesAnExecAtTheSameAddresses) {
  run("record -F 999 -- $FIX/apple 150 $FIX/berry 150");
  expect_all("apple;*;middle;*", "*;apple_leaf*", 100);
  expect_all("berry;*;middle;*", "*;berry_leaf*", 100);
  expect_samples("*;apple_leaf*", 0.15);
  expect_samples("*;berry_leaf*", 0.15);
}

TEST_F(Names, AProgramThatIsRebuiltAtOnePathNeverHasAnotherRunsNames) {
  // Half are overwritten, half deleted.
  run(R"script(for run in $(seq 100 299); do sed "s/apple_leaf/leaf_${run}_x/" $FIX/apple >built-$run; done
         record -F 999 -- bash -ec 'for run in $(seq 100 299); do
           cp built-$run program; chmod +x program; ./program 20; [ $((run % 2)) = 0 ] || rm program
         done')script");
  const Recording recording = load_recording(path("phaseprof.db"));
  std::map<ExecId, std::string> leaves;
  for (const ExecRow& exec : recording.rows().execs) {
    if (exec.tool == "program") {
      leaves[exec.id] = fmt::format("leaf_{}_x", 100 + leaves.size());
    }
  }
  ASSERT_EQ(leaves.size(), 200);
  for (const SampleGroup& samples : recording.samples()) {
    for (const FrameId frame : recording.stack(samples.stack).frames) {
      const std::string& name = recording.name(recording.symbols(frame).front().function);
      if (name.starts_with("leaf_")) {
        EXPECT_EQ(name, leaves[samples.exec]);
      }
    }
  }
  const Folded stacks = folded("--tool program");
  const auto named = static_cast<double>(stacks.count("*;middle;leaf_*"));
  EXPECT_GE(named, 3500);
  EXPECT_GE(named / (named + static_cast<double>(stacks.count("*[program]*"))), 0.95);
  EXPECT_EQ(stacks.count("*[program]*"), stacks.count("program;[no file];*[program]*"));
}

TEST_F(Names, ASemicolonInARustNameStaysInItsFrame) {
  run("record -F 999 -- $FIX/crab churning");
  expect_all("*churn*", "crab;_start;*;crab::main;<[u8: 32*] as crab::Churn>::churn*");
  EXPECT_THAT(report("functions").at(0).text("function"), testing::StartsWith("<[u8; 32"));
}

TEST_F(Names, AHostileProgramNameStaysText) {
  run(R"(name=$'=cmd;"<script>\n\xff'; cp $FIX/chain "./$name"; record -F 999 -- "./$name" 100)");
  EXPECT_EQ(report("processes").at(0).text("tool"), R"(=cmd;"<script>??)");
  expect_all("*inner*", R"(=cmd:"<script>??;_start;*)");
  EXPECT_THAT(run("$PP report phaseprof.db processes --format csv"),
              testing::HasSubstr(R"(,"'=cmd;""<script>??",)"));
}

using Containers = ProfileTest;

TEST_F(Containers, TwoBinariesAtOnePathHaveTheirOwnNamesAndMarkers) {
  write("inside", R"(mount -t tmpfs none place; cp $FIX/$1 place/tool
                     place/tool 200; wait_until is_guarded place/tool; place/tool 300; place/tool 1)");
  run(R"(mkdir place; export -f wait_until is_guarded gate_of
         record -F 499 --phase tool:outer -- bash -c 'unshare -m bash -e inside apple & unshare -m bash -e inside berry; wait')");
  expect_all("*apple_leaf*", "tool;*_start;*;main;outer;middle;apple_leaf*", 150);
  expect_all("*berry_leaf*", "tool;*_start;*;main;outer;middle;berry_leaf*", 150);
  expect_samples("*apple_leaf*", 0.501);
  expect_samples("*berry_leaf*", 0.501);
  EXPECT_GE(phase("outer")["count"], 4);
}

TEST_F(Containers, AProgramOnOverlayfsIsNamedAndProbed) {
  run(R"(mkdir lower upper work merged; cp $FIX/chain lower
         unshare -m sh -ec 'mount -t tmpfs none upper; mkdir upper/files upper/work
           mount -t overlay none -o lowerdir=lower,upperdir=upper/files,workdir=upper/work merged
           $PP record -q --no-presets -F 499 --phase outer -- merged/chain 200')");
  expect_all("*;inner*", "chain;phase:outer;_start;*;main;outer;middle;inner*", 50);
  expect_samples("*;inner*", 0.2);
  EXPECT_EQ(phase("outer")["count"], 1);
}

TEST_F(Containers, ANestedPidNamespaceWorksForTheTargetAndForUs) {
  for (const std::string script :
       {"record -F 499 --phase $FIX/chain:outer -- unshare -pf --mount-proc $FIX/chain 200",
        "unshare -pf --mount-proc $PP record -q --no-presets -F 499 --phase outer -- $FIX/chain "
        "200"}) {
    run(script);
    expect_all("*;inner*", "chain;phase:outer;_start;*;main;outer;middle;inner*", 50);
    expect_samples("*;inner*", 0.2);
    EXPECT_EQ(phase("outer")["count"], 1);
  }
}

}  // namespace
}  // namespace phaseprof::test
