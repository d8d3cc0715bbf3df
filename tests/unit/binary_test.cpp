// Our reading of binaries, against binutils' and on damaged files.
#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <map>
#include <random>
#include <set>

#include "base/text.h"
#include "process/address_space.h"
#include "sandbox/sandbox_client.h"
#include "tests/support/shell.h"
#include "unwind/module.h"
#include "unwind_tables/elf_layout.h"
#include "unwind_tables/frame_table.h"

namespace phaseprof::test {
namespace {

using Binaries = ShellTest;

// As readelf names them.
constexpr std::array kRegisterNames = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                       "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};

TEST(Addresses, FollowTheSegmentThatHoldsTheFileOffset) {
  // From LNT's test recordings: map start, map offset, p_offset, p_vaddr, pc, ELF address.
  const std::vector<std::array<uint64_t, 6>> vectors = {
      {0x5606e0d7c000, 0x1000, 0x1000, 0x1000, 0x5606e0d7e00b, 0x300b},
      {0x401000, 0x1000, 0x1000, 0x401000, 0x40300b, 0x40300b},
      {0x55b2147a5000, 0, 0x618, 0x1618, 0x55b2147a600b, 0x200b}};
  for (const auto& [start, offset, segment_offset, segment_address, pc, expected] : vectors) {
    const Mapping mapping{start, start + 0x4000, FileOffset{offset}};
    const ElfLayout layout{.segments = {{segment_offset, segment_address, 0x3000}}};
    EXPECT_EQ(to_address(layout, mapping.offset_of(pc)), ElfAddress{expected});
    EXPECT_EQ(to_offset(layout, ElfAddress{expected}), mapping.offset_of(pc));
  }
}

TEST_F(Binaries, EveryFrameRuleOfAStaticProgramIsReadelfs) {
  const std::string rows = run(R"(readelf --debug-dump=frames-interp $FIX/allocate-static |
      awk '/ CIE/ { skip = 1 } / FDE/ { skip = 0; end = substr($NF, length($NF) - 15) }
           !skip && length($1) == 16 && $1 "" < end && $2 ~ /^r..\+/ && $NF != "u" { print $1, $2 }')");
  Module module(std::make_shared<Fd>(open_file(fixture_path("allocate-static"), O_RDONLY)));
  const auto lines = split(rows, '\n');
  EXPECT_GT(lines.size(), 10'000);
  for (const std::string_view line : lines) {
    const uint64_t address = parse_number(line.substr(0, 16), 16).value_or(0);
    const RegisterRule& cfa = module.rule_at(ElfAddress{address}).cfa;
    ASSERT_EQ(fmt::format("{:016x} {}+{}", address, kRegisterNames.at(cfa.source), cfa.value),
              line);
  }
}

TEST_F(Binaries, EveryProbeSiteIsAnInstructionAndEveryExitAReturnOrAJumpInObjdump) {
  const std::string listing = run(R"(objdump -d --no-show-raw-insn $FIX/allocate-static |
      awk -F '\t' '/^ +[0-9a-f]+:/ { gsub(/[ :]/, "", $1); print $1, ($2 ~ /^(repz |notrack |bnd )?(ret|j)/) }')");
  std::map<uint64_t, bool> leaves;
  for (const std::string_view line : split(listing, '\n')) {
    leaves[parse_number(line.substr(0, line.find(' ')), 16).value_or(0)] = line.back() == '1';
  }
  const Fd file = open_file(fixture_path("allocate-static"), O_RDONLY);
  const ElfLayout layout = read_elf_layout(file.get()).value();
  SandboxClient sandbox(program_path());
  const auto functions = sandbox.find_functions(file.get(), {{"*", true}}).value();
  std::vector<PlanRequest> requests;
  for (const FunctionSymbol& function : functions.front()) {
    requests.push_back({function.address, function.size, true, true});
  }
  const auto plans = sandbox.plan_probes(file.get(), requests).value();
  size_t accepted = 0;
  for (const ProbePlan& plan : plans) {
    if (plan.refusal.empty()) {
      ++accepted;
      EXPECT_TRUE(leaves.contains(raw(to_address(layout, plan.entry).value())));
      for (const FunctionExit& exit : plan.exits) {
        EXPECT_TRUE(leaves[raw(to_address(layout, exit.offset).value())]);
      }
    }
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_GT(accepted, plans.size() * 97 / 100);
}

TEST_F(Binaries, EveryFunctionIsFoundByEachFormOfItsName) {
  const Fd file = open_file(fixture_path("allocate-static"), O_RDONLY);
  SandboxClient sandbox(program_path());
  const auto all = sandbox.find_functions(file.get(), {{"*", true}}).value().front();
  std::vector<FunctionQuery> queries;
  for (const FunctionSymbol& function : all) {
    queries.insert(queries.end(), {{function.symbol}, {function.name}, {function.signature}});
  }
  const auto answers = sandbox.find_functions(file.get(), queries).value();
  for (size_t at = 0; at < queries.size(); ++at) {
    EXPECT_FALSE(answers[at].empty()) << queries[at].text;
  }
}

TEST_F(Binaries, DamagedFilesGiveWrongRulesAtWorst) {
  const std::string whole = read_file(fixture_path("chain")).value();
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat.
  std::set<size_t> counts;
  for (int turn = 0; turn < 300; ++turn) {
    std::string bytes =
        whole.substr(0, turn % 10 == 0 ? 1 + random() % whole.size() : whole.size());
    for (int change = 0; change < 60; ++change) {
      bytes[random() % bytes.size()] = static_cast<char>(random());
    }
    write("damaged", bytes);
    Module module(std::make_shared<Fd>(open_file(path("damaged"), O_RDONLY)));
    size_t rules = 0;
    for (uint64_t address = 0x1000; address < 0x1400; address += 3) {
      rules += module.rule_at(ElfAddress{address}).kind != UnwindRule::Kind::kNone ? 1 : 0;
      module.caller_at(ElfAddress{address});
    }
    counts.insert(rules);
  }
  EXPECT_GT(counts.size(), 3) << "the damage must reach the tables";
}

TEST_F(Binaries, TheParserIsConfinedAndComesBackFromTheDead) {
  const Fd file = open_file(fixture_path("chain"), O_RDONLY);
  SandboxClient sandbox(program_path());
  const std::string id = run("readelf -n $FIX/chain | awk '/Build ID/ { printf $3 }'");
  EXPECT_EQ(sandbox.describe(file.get()).value().build_id, id);
  const std::string status = read_file(fmt::format("/proc/{}/status", sandbox.pid())).value();
  for (const char* line : {"CapPrm:\t0000000000000000", "Seccomp:\t2", "NoNewPrivs:\t1"}) {
    EXPECT_THAT(status, testing::HasSubstr(line));
  }
  EXPECT_THAT(status, testing::Not(testing::HasSubstr("Uid:\t0")));
  kill(sandbox.pid(), SIGKILL);
  EXPECT_EQ(sandbox.describe(file.get()).value().build_id, id);
}

TEST_F(Binaries, AParserThatHangsIsGivenUpOn) {
  const Fd file = open_file(fixture_path("chain"), O_RDONLY);
  SandboxClient sandbox(program_path(), std::chrono::seconds(2));
  ASSERT_TRUE(sandbox.describe(file.get()));
  kill(sandbox.pid(), SIGSTOP);
  EXPECT_FALSE(sandbox.describe(file.get()));
  EXPECT_TRUE(sandbox.describe(file.get()));
}

}  // namespace
}  // namespace phaseprof::test
