// What happens past those limits of docs/limits.md that need no privilege.
#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

#include "calls/call_tracker.h"
#include "files/file_table.h"
#include "naming/debuginfod.h"
#include "naming/perf_map.h"
#include "process/address_space.h"
#include "tests/support/example.h"

namespace phaseprof::test {
namespace {

using Bounds = ExampleTest;

TEST_F(Bounds, AMarkerFileOrAConfig) {
  run("yes '# comment' | head -c 1048577 >large.toml || true");
  expect_error("$PP record --markers large.toml -- true", 125, "larger than 1 MiB");
  expect_error("$PP serve --check --config large.toml", 1, "larger than 1 MiB");
}

TEST_F(Bounds, OwnerVariables) {
  expect_error(R"((echo '[owner.variables]'; printf '%s = "X"\n' {a..i}) >c.toml
                  $PP serve --check --config c.toml)",
               1, "up to 8 variables");
  write("c.toml", fmt::format("[owner.variables]\na = '{:X<32}'", ""));
  expect_error("$PP serve --check --config c.toml", 1, "up to 31 bytes");
}

TEST_F(Bounds, WindowLengths) {
  const std::string curve = "$PP report phaseprof.db utilization --pauses parse --format csv";
  EXPECT_EQ(run(curve + " --windows $(seq -s , -f %gms 1000) | wc -l"), "1001\n");
  expect_error(curve + " --windows $(seq -s , -f %gms 1001)", 2, "1 to 1000 lengths");
}

TEST_F(Bounds, ADebuginfodServerThatNeverAnswers) {
  const Fd server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  ASSERT_EQ(bind(server.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(server.get(), 1), 0);
  ASSERT_EQ(getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  write("client", fmt::format("#!/bin/sh\nexec env -i HOME=$HOME DEBUGINFOD_URLS=$DEBUGINFOD_URLS "
                              "'{}' \"$@\"",
                              program_path()));
  run("chmod +x client");
  Debuginfod client({.urls = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)),
                     .home = path("."),
                     .program = path("client"),
                     .time_limit = std::chrono::seconds(1)});
  std::vector<std::string> warnings;
  for (const char* build_id : {"aaaa", "bbbb"}) {
    EXPECT_FALSE(
        client.fetch(build_id, [&](const std::string& text) { warnings.push_back(text); }));
  }
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("asked no more")));
}

TEST_F(Bounds, APerfMap) {
  run(R"(mkdir tmp; echo '1000 10 early' >tmp/perf-7.map; truncate -s 64M tmp/perf-7.map
         printf '\n2000 10 late\n' >>tmp/perf-7.map)");
  const auto root = std::make_shared<Root>(Root{open_file(path("."), O_PATH)});
  PerfMap map;
  for (int turn = 0; turn < 2; ++turn) {
    map.refresh({root, getuid(), getgid(), 7});
  }
  EXPECT_NE(map.find(0x1000), nullptr);
  EXPECT_EQ(map.find(0x2000), nullptr);
}

TEST_F(Bounds, BoxesOfAFlameGraph) {
  Rows rows = example_rows();
  for (uint32_t id = 100; id < 5100; ++id) {
    rows.names.push_back({NameId{id}, fmt::format("function{}", id)});
    rows.frames.push_back({FrameId{id}, FileId{1}, id});
    rows.symbols.push_back({FrameId{id}, 0, NameId{id}});
    rows.stacks.push_back({StackId{id}, StackOutcome::kWhole, std::vector(10, FrameId{id})});
    rows.samples.push_back({{}, ExecId{1}, 100, 0, StackId{id}});
  }
  write_recording(path("wide.db"), std::move(rows));
  const int boxes =
      std::stoi(run("$PP export wide.db --format svg | tee a.svg | grep -o '<rect' | wc -l"));
  EXPECT_LE(boxes, 30'010);
  EXPECT_THAT(read("a.svg"), testing::HasSubstr("Parser::parse"));
}

TEST_F(Bounds, ViewsOfThePage) {
  Rows rows = example_rows();
  for (uint32_t id = 100; id < 300; ++id) {
    const uint64_t address = uint64_t{0x100} * id;
    rows.names.push_back({NameId{id}, fmt::format("function{}", id)});
    rows.frames.push_back({FrameId{id}, FileId{1}, address});
    rows.symbols.push_back({FrameId{id}, 0, NameId{id}});
    rows.code.push_back({FileId{1}, address, rows.names.back().text, {0xc3}});
    rows.stacks.push_back({StackId{id}, StackOutcome::kWhole, std::vector(20, FrameId{id})});
    rows.samples.insert(rows.samples.end(), 10, {{}, ExecId{1}, 100, 0, StackId{id}});
    rows.phases.push_back(rows.phases[2]);
    rows.phases.back().id = PhaseId{static_cast<uint32_t>(rows.phases.size())};
    rows.phases.back().name = fmt::format("phase{}", id);
  }
  write_recording(path("many.db"), std::move(rows));
  EXPECT_EQ(run(R"($PP export many.db --format html -o page.html
      browse count page.html view=flame '[id^=frame-]' view=code 'td a' 'view=utilization&measure=pauses' '[name=pauses]')"),
            "3000\n100\n12\n");
}

TEST_F(Bounds, OpenBinariesOfOneUser) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  FileTable files;
  Process process;
  const auto open = [&](uint64_t number) {
    const std::string name = std::to_string(number);
    write(name, "\177ELF");
    const Inode inode{0, status_of(open_file(path(name), O_PATH)).st_ino};
    process.memory.map({number << 12, (number + 1) << 12, {}, inode, path(name)},
                       now() + std::chrono::hours(1));
    return files.open(process, *process.memory.find(number << 12))->kind;
  };
  for (uint64_t number = 1; number <= 4096; ++number) {
    ASSERT_EQ(open(number), CodeFile::Kind::kElf) << number;
  }
  EXPECT_EQ(open(4097), CodeFile::Kind::kMissing);
  process.uid = 1;
  EXPECT_EQ(open(4098), CodeFile::Kind::kElf);
}

TEST_F(Bounds, CallPathsOfTheLibrary) {
  write("tree.c", R"(void left(int depth); void right(int depth);
      void left(int depth) { if (depth > 0) { left(depth - 1); right(depth - 1); } }
      void right(int depth) { if (depth > 0) { left(depth - 1); right(depth - 1); } }
      int main(void) { left(20); })");
  EXPECT_EQ(run(R"(gcc -finstrument-functions -o tree tree.c
      LD_PRELOAD=${PP%/*}/libphaseprof-instrument.so PHASEPROF_OUTPUT=result PHASEPROF_THROTTLE_COUNT=0 ./tree
      tr , '\n' <result | awk '/"parent"/ { paths++ } /"truncated":true/ { cut = 1 } END { print paths, cut }')"),
            "1048576 1\n");
}

TEST(RecorderBounds, CallPathsOfProbes) {
  Rows rows;
  CallTracker tracker({.throttle_count = 0}, rows);
  const Process process;
  const Site site{.role = Site::Role::kEnter};
  std::vector<Coverage::Group> functions(1001);
  for (uint32_t id = 0; id < functions.size(); ++id) {
    auto probes = std::make_shared<ProbeGroup>(ProbeGroup{GroupId{id}});
    probes->marker.kind = MarkerKind::kCalls;
    functions[id] = {.probes = probes, .is_attached = true};
  }
  Nanos time{};
  const auto enter = [&](Coverage::Group& function, uint64_t frame) {
    time += std::chrono::milliseconds(1);
    tracker.on_marker(process,
                      {.time = time, .what = MarkerEvent{.frame = frame, .gone_frame = frame}},
                      {&function, &site});
  };
  for (Coverage::Group& caller : functions) {
    enter(caller, 2);
    for (Coverage::Group& callee : functions) {
      enter(callee, 1);
    }
  }
  tracker.end_exec(process, time);
  EXPECT_EQ(rows.calls.size(), 1'000'000);
  EXPECT_EQ(std::ranges::count(rows.calls, true, &CallRow::truncated), 1);
}

TEST(RecorderBounds, MappingsOfOneProcess) {
  AddressSpace memory;
  for (uint64_t page = 1; page <= 3 * AddressSpace::kMaxMappings; ++page) {
    memory.map({page << 13, (page << 13) + 0x1000, {}, {0, page == 1 ? 7U : 0U}}, Nanos(page));
  }
  EXPECT_LE(memory.mappings().size(), AddressSpace::kMaxMappings);
  EXPECT_NE(memory.find(1 << 13), nullptr);
  EXPECT_EQ(memory.find(2 << 13), nullptr);
  EXPECT_NE(memory.find(3 * AddressSpace::kMaxMappings << 13), nullptr);
}

}  // namespace
}  // namespace phaseprof::test
