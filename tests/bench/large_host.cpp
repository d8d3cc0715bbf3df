// large_host_bench STATE-DIRECTORY: times all that the service does with constructed events of a
// busy 256-core host, from the samples' bytes to written windows and metrics. The stacks are real
// ones of this program, and no two are alike. Each process also opens files and hits a marker, and
// each sample has a cause. Prints a row of a Markdown table; exits 1 on a miss.
#include <fmt/format.h>
#include <ucontext.h>

#include <cstring>
#include <random>
#include <set>

#include "base/byte_reader.h"
#include "bpf/causes/records.h"
#include "capture/decode.h"
#include "capture/decode_uses.h"
#include "capture/event_order.h"
#include "exporters/prometheus/metrics.h"
#include "model/keys.h"
#include "model/row_edits.h"
#include "pipeline/own_process.h"
#include "pipeline/recorder.h"
#include "sandbox/sandbox_client.h"
#include "sandboxed/server.h"
#include "service/build_keeper.h"
#include "service/config.h"
#include "service/own_usage.h"
#include "service/state_directory.h"
#include "service/window.h"
#include "service/window_cutter.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

constexpr int kCores = 256;
constexpr int kHertz = 99;
constexpr int kExecsPerSecond = 5000;
constexpr int kSeconds = 60;
// The pipeline takes a turn when an eighth of the ring of samples is full, which is this often.
constexpr int kTurnsPerSecond = 10;
constexpr int kStepsOfBuild = 20'000;
// Each stage has one thread, so none may come near a whole core.
constexpr double kMaxCoresOfAStage = 0.8;
// About the mean depth and size of gcc's stacks.
constexpr int kDepth = 40;
constexpr size_t kFrameBytes = 200;
constexpr size_t kFunctions = 256;
// For each process, which has about 50 ms of CPU time. These are about the rates of a C build.
constexpr int kOpens = 50;
constexpr int kSpans = 3;
constexpr int kHeaders = 4096;
constexpr int kIncludeDepth = 6;
constexpr SiteId kEntry{1};
constexpr SiteId kExit{2};
// No such pids exist, so nothing of this machine's is opened for them.
constexpr int kFirstPid = 5'000'000;

struct Descent {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a run must repeat.
  uint64_t stack_top = 0;
  std::vector<uint8_t> record;
};

[[gnu::noinline]] void take_sample(Descent& descent) {
  constexpr std::array kInDwarfOrder = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                        REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                        REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  static ucontext_t context;
  getcontext(&context);
  pp_sample sample{.header = {.kind = PP_SAMPLE}, .stack_top = descent.stack_top};
  std::ranges::transform(kInDwarfOrder, std::begin(sample.registers),
                         [](int each) { return context.uc_mcontext.gregs[each]; });
  sample.stack_address = sample.registers[kStackPointer];
  sample.stack_bytes = sample.stack_top - sample.stack_address;
  descent.record.resize(sizeof(sample) + sample.stack_bytes);
  std::memcpy(descent.record.data(), &sample, sizeof(sample));
  std::memcpy(&descent.record[sizeof(sample)], std::bit_cast<const void*>(sample.stack_address),
              sample.stack_bytes);
}

using Function = void (*)(Descent&, int);
Function function_at(size_t index);

template <size_t Index>
void descend(Descent& descent, int depth) {
  std::array<volatile size_t, kFrameBytes / kWordBytes> locals;
  if (depth == 0) {
    take_sample(descent);
  } else {
    function_at(descent.random() % kFunctions)(descent, depth - 1);
  }
  locals[0] = Index;
}

Function function_at(size_t index) {
  static constexpr auto kAll = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<Function, kFunctions>{descend<Index>...};
  }(std::make_index_sequence<kFunctions>());
  return kAll.at(index);
}

template <typename Record>
std::vector<uint8_t> to_bytes(const Record& record, std::string_view text = {}) {
  std::vector<uint8_t> bytes(sizeof(record) + text.size());
  std::memcpy(bytes.data(), &record, sizeof(record));
  std::ranges::copy(text, bytes.begin() + sizeof(record));
  return bytes;
}

std::string header_path(uint64_t header) {
  return fmt::format("/build/some/folder/header_{:04}.h", header);
}

// The items that gcc's reader gives while the compiler parses a header. Each has its text, which a
// real sample has only the first time.
std::vector<uint8_t> include_chain(uint64_t header) {
  std::vector<uint8_t> items;
  for (int depth = 0; depth < kIncludeDepth; ++depth, header /= 4) {
    std::string text = header_path(header);
    const pp_cause_item item{PP_CAUSE_FILE, 0, 1, static_cast<__u32>(text.size()), 10};
    text.resize((text.size() + kWordBytes - 1) / kWordBytes * kWordBytes);
    std::ranges::copy(to_bytes(item, text), std::back_inserter(items));
  }
  return items;
}

// A shell that runs one make after another. Their children each become a compiler, and keep a core
// busy until the next takes it.
class Host {
 public:
  Host(uint64_t stack_top, RootKey root) : root_(root), descent_{.stack_top = stack_top} {
    add(0, StartEvent{.kind = StartEvent::Kind::kAdopt, .comm = "sh"});
    const ProbeGroup group{GroupId{1},
                           {.name = "parse", .category = "frontend"},
                           mappings_[0].path,
                           mappings_[0].inode.number,
                           {{.id = kEntry, .role = Site::Role::kEnter, .name = "parse"},
                            {.id = kExit, .is_exit = true, .name = "parse"}}};
    add(0, ProbeEvent{.group = std::make_shared<const ProbeGroup>(group)});
  }

  // Makes the events and the records of one turn.
  void run_turn() {
    records.clear();
    file_records.clear();
    for (int exec = 0; exec < kExecsPerSecond / kTurnsPerSecond; ++exec) {
      if (last_ % kStepsOfBuild == 0) {
        start_program(make_of(last_ + 1), 0, {{"make", "-j256"}, "/build"});
      }
      start_compiler(++last_);
      if (last_ > kCores) {
        add(last_ - kCores, EndEvent{.usage = {64'000'000}, .memory = {100 << 20, 100 << 20}});
      }
      if (last_ > kCores && (last_ - kCores) % kStepsOfBuild == 0) {
        add(make_of(last_ - kCores), EndEvent{});
      }
      for (due_ += kCores * kHertz; due_ >= kExecsPerSecond; due_ -= kExecsPerSecond) {
        add_sample(last_ - static_cast<int>(descent_.random() % std::min(last_, kCores)));
      }
      time += Nanos(1s) / kExecsPerSecond;
    }
  }

  Nanos time = now();
  Events events;
  std::vector<std::vector<uint8_t>> records;
  std::vector<std::vector<uint8_t>> file_records;

 private:
  void add(int process, decltype(Event::what) what) {
    const int pid = kFirstPid + process;
    events.push_back(std::make_unique<Event>(
        Event{time, static_cast<ProcessKey>(pid), pid, pid, 0, std::move(what)}));
  }

  static int make_of(int compiler) { return -1 - (compiler - 1) / kStepsOfBuild; }

  void start_program(int process, int parent, CommandEvent command) {
    const std::string name = command.arguments.front();
    add(process, StartEvent{.parent = static_cast<ProcessKey>(kFirstPid + parent)});
    add(process, AttachEvent{.inode = static_cast<uint32_t>(mappings_[0].inode.number)});
    add(process, UnmapAllEvent{});
    for (const MapEvent& mapping : std::span(mappings_).first(6)) {
      add(process, mapping);
    }
    add(process, std::move(command));
    add(process, StartEvent{.kind = StartEvent::Kind::kExec, .root = root_, .comm = name});
  }

  void start_compiler(int process) {
    CommandEvent command{{"gcc", "-O2", "-c", fmt::format("src/{}.c", process)}, "/build"};
    for (int flag = 0; flag < 20; ++flag) {
      command.arguments.push_back(fmt::format("-I/build/some/folder/{}", flag));
    }
    start_program(process, make_of(process), std::move(command));
    for (int hit = 0; hit < 2 * kSpans; ++hit) {
      add(process, MarkerEvent{.site = hit % 2 == 0 ? kEntry : kExit,
                               .thread = {int64_t{1000} * hit},
                               .frame = descent_.stack_top});
    }
    for (int open = 1; open < kOpens; ++open) {
      const uint64_t header = descent_.random() % kHeaders;
      add_open(process, PP_FOR_READING, header + 1,
               named_headers_.insert(header).second ? header_path(header) : "");
    }
    add_open(process, PP_FOR_WRITING, kHeaders + process, fmt::format("/build/{}.o", process));
  }

  void add_open(int process, uint16_t flags, uint64_t inode, const std::string& path) {
    // Names are hashes. These ones never evict a header's path.
    const uint64_t name = inode <= kHeaders ? inode : inode * PP_NAME_SLOTS;
    const pp_file_use use{PP_FILE_USE,
                          PP_OPENED,
                          flags,
                          static_cast<uint64_t>(time.count()) + 1,
                          static_cast<uint64_t>(kFirstPid + process),
                          name,
                          inode};
    file_records.push_back(to_bytes(use, path.empty() ? "" : path + std::string(2, '\0')));
  }

  void add_sample(int process) {
    descend<0>(descent_, kDepth);
    const auto pid = static_cast<uint32_t>(kFirstPid + process);
    const pp_header header{PP_SAMPLE, 0, static_cast<uint64_t>(time.count()), pid, pid, pid};
    const std::vector<uint8_t> causes = include_chain(descent_.random() % kHeaders);
    auto sample = ByteReader(descent_.record).read<pp_sample>();
    sample.header = header;
    sample.cause_bytes = causes.size();
    std::vector<uint8_t>& record = records.emplace_back(to_bytes(sample));
    record.insert(record.end(), causes.begin(), causes.end());
    record.insert(record.end(), descent_.record.begin() + sizeof(sample), descent_.record.end());
  }

  // This program's and libc's come first.
  static std::vector<MapEvent> own_mappings() {
    std::vector<MapEvent> mappings = parse_maps(read_file("/proc/self/maps").value_or(""));
    std::stable_partition(mappings.begin() + 1, mappings.end(), [](const MapEvent& mapping) {
      return base_name(mapping.path).starts_with("libc.");
    });
    return mappings;
  }

  std::vector<MapEvent> mappings_ = own_mappings();
  RootKey root_;
  Descent descent_;
  std::set<uint64_t> named_headers_;
  int last_ = 0;
  int due_ = 0;
};

// What the pipeline's threads do, on one.
class Consumer {
 public:
  explicit Consumer(const std::string& directory)
      : state_(directory), builds_(directory, metrics_, log_) {
    metrics_.begin_run(20'000, {});
    builds_.recover(config_.builds);
  }

  void consume(Host& host) {
    charged_ = own_usage().cpu;
    for (const std::vector<uint8_t>& record : host.records) {
      host.events.push_back(decode_bpf_record(record, true, &cause_texts_));
    }
    FileUsesEvent files;
    for (const std::vector<uint8_t>& record : host.file_records) {
      files.uses.push_back(decode_file_use(record, {}));
    }
    const Nanos first_use = files.uses.front().time;
    host.events.push_back(
        std::make_unique<Event>(Event{.time = first_use, .what = std::move(files)}));
    for (std::unique_ptr<Event>& event : std::exchange(host.events, {})) {
      order_.add(std::move(event));
    }
    Events ordered = order_.release(host.time);
    charge("drain");
    for (std::unique_ptr<Event>& event : ordered) {
      recorder_.apply(*event);
      event.reset();
    }
    charge("record");
  }

  void pass_on_batch(Nanos time, bool ends_window) {
    recorder_.tend(time);
    Batch batch = take_window_batch(recorder_, start_, time, ends_window);
    batch.totals = {{counter::kStartUnixNs, 1}, {counter::kPeriodNs, kPeriod.count()}};
    whole += batch.samples_by_outcome.at(raw(StackOutcome::kWhole));
    subjects += std::ranges::count_if(
        batch.rows.samples, [](const SampleRow& row) { return row.subject_id.has_value(); });
    spans += std::ranges::count(batch.rows.phases, "parse", &PhaseRow::name);
    for (const StepRow& step : batch.rows.steps) {
      steps_with_reads += step.files_read > kOpens / 2 && !step.missed_reads ? 1 : 0;
    }
    charge("record");
    metrics_.observe(batch);
    charge("count");
    append_rows(batch.rows, namer_.name(recorder_.take_name_requests()));
    charge("name");
    window_.add(std::move(batch));
    if (ends_window) {
      const Nanos start = window_.start();
      builds_.add(state_.write_window(start, window_.close()), config_.builds);
      metrics_.scrape({});
    }
    charge("store");
  }

  RootKey root() { return files_.roots().own_key(); }

  int64_t whole = 0;
  int64_t subjects = 0;
  int64_t spans = 0;
  int64_t steps_with_reads = 0;
  std::map<std::string, Nanos> cpu_by_stage;

 private:
  static constexpr Nanos kPeriod = Nanos(1s) / kHertz;

  void charge(const std::string& stage) {
    const Nanos before = std::exchange(charged_, own_usage().cpu);
    cpu_by_stage[stage] += charged_ - before;
  }

  Nanos charged_{};
  Nanos start_ = now();
  CauseTexts cause_texts_;
  EventOrder order_;
  FileTable files_;
  Recorder recorder_{{.period = kPeriod,
                      .steps = {.keeps_commands = false, .is_one_build = false},
                      .gets_progress = true,
                      .compiler_code = std::make_shared<CompilerCode>(),
                      .watch = {.files = true, .waits = true}},
                     files_,
                     [](int) { return ""; }};
  Namer namer_{{.own_root = files_.roots().own()}};
  Metrics metrics_{"", ""};
  Window window_{"constructed"};
  Config config_;
  Log log_ = [](std::string_view line) { fmt::print(stderr, "{}\n", line); };
  StateDirectory state_;
  BuildKeeper builds_;
};

int measure(const std::string& directory, uint64_t stack_top) {
  prepare_own_process();
  Consumer consumer(directory);
  Host host(stack_top, consumer.root());
  for (int second = 1; second <= kSeconds; ++second) {
    for (int turn = 0; turn < kTurnsPerSecond; ++turn) {
      host.run_turn();
      consumer.consume(host);
    }
    // At this rate a window is full after about 2 s.
    consumer.pass_on_batch(host.time, second % 2 == 0);
  }
  const int64_t samples = int64_t{kCores} * kHertz * kSeconds;
  const int64_t execs = int64_t{kExecsPerSecond} * kSeconds;
  bool is_met = consumer.whole == samples && consumer.subjects == samples &&
                consumer.spans == kSpans * execs && consumer.steps_with_reads == execs - kCores;
  std::string stages;
  for (const auto& [stage, cpu] : consumer.cpu_by_stage) {
    const double cores = to_seconds(cpu) / kSeconds;
    stages += fmt::format("{} {:.2f}, ", stage, cores);
    is_met = is_met && cores < kMaxCoresOfAStage;
  }
  fmt::print(
      "| {} cores at {} Hz, with {} execs a second | Cores: {}and {} whole stacks, {} causes, {} "
      "spans and {} steps with their files | {} |\n",
      kCores, kHertz, kExecsPerSecond, stages, consumer.whole, consumer.subjects, consumer.spans,
      consumer.steps_with_reads, is_met ? "met" : "MISSED");
  return is_met ? 0 : 1;
}

}  // namespace
}  // namespace phaseprof

int main(int count, char** words) {
  const std::string_view word = count > 1 ? words[1] : "state";
  if (word == phaseprof::kSandboxCommand) {
    phaseprof::serve_questions();
    return 0;
  }
  return phaseprof::measure(std::string(word), reinterpret_cast<uint64_t>(words));
}
