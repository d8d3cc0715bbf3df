// large_host_bench STATE-DIRECTORY: times all that the service does with constructed events of a
// busy 256-core host, from the samples' bytes to written windows and metrics. The stacks are real
// ones of this program, and no two are alike. Prints a row of a Markdown table; exits 1 on a miss.
#include <fmt/format.h>
#include <ucontext.h>

#include <cstring>
#include <random>

#include "bpf/records.h"
#include "capture/decode.h"
#include "capture/event_order.h"
#include "exporters/prometheus/metrics.h"
#include "model/keys.h"
#include "model/row_edits.h"
#include "pipeline/own_process.h"
#include "pipeline/recorder.h"
#include "sandbox/sandbox_client.h"
#include "sandboxed/server.h"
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
// Each stage has one thread, so none may come near a whole core.
constexpr double kMaxCoresOfAStage = 0.8;
// About the mean depth and size of gcc's stacks.
constexpr int kDepth = 40;
constexpr size_t kFrameBytes = 200;
constexpr size_t kFunctions = 256;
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

// A make, whose children each become a compiler and keep a core busy until the next takes it.
class Host {
 public:
  explicit Host(uint64_t stack_top) : descent_{.stack_top = stack_top} {
    add(0, StartEvent{.kind = StartEvent::Kind::kAdopt, .comm = "make"});
  }

  // The events and the samples' bytes of a second.
  void run_second() {
    for (int exec = 0; exec < kExecsPerSecond; ++exec) {
      start_process(++last_);
      if (last_ > kCores) {
        add(last_ - kCores, EndEvent{.usage = {64'000'000}, .memory = {100 << 20, 100 << 20}});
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

 private:
  void add(int process, decltype(Event::what) what) {
    const int pid = kFirstPid + process;
    events.push_back(std::make_unique<Event>(
        Event{time, static_cast<ProcessKey>(pid), pid, pid, 0, std::move(what)}));
  }

  void start_process(int process) {
    add(process, StartEvent{.parent = ProcessKey{kFirstPid}});
    add(process, UnmapAllEvent{});
    for (const MapEvent& mapping : std::span(mappings_).first(6)) {
      add(process, mapping);
    }
    CommandEvent command{{"gcc", "-O2", "-c", fmt::format("src/{}.c", process)}, "/build"};
    for (int flag = 0; flag < 20; ++flag) {
      command.arguments.push_back(fmt::format("-I/build/some/folder/{}", flag));
    }
    add(process, std::move(command));
    add(process, StartEvent{.kind = StartEvent::Kind::kExec, .comm = "gcc"});
  }

  void add_sample(int process) {
    descend<0>(descent_, kDepth);
    const auto pid = static_cast<uint32_t>(kFirstPid + process);
    const pp_header header{PP_SAMPLE, 0, static_cast<uint64_t>(time.count()), pid, pid, pid};
    std::memcpy(descent_.record.data(), &header, sizeof(header));
    records.push_back(descent_.record);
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
  Descent descent_;
  int last_ = 0;
  int due_ = 0;
};

// What the pipeline's threads do, on one.
class Consumer {
 public:
  explicit Consumer(const std::string& directory) : state_(directory) {
    metrics_.begin_run(20'000, {});
  }

  void consume(Host& host, bool ends_window) {
    charged_ = own_usage().cpu;
    for (const std::vector<uint8_t>& record : host.records) {
      host.events.push_back(decode_bpf_record(record, true));
    }
    charge("drain");
    for (std::unique_ptr<Event>& event : std::exchange(host.events, {})) {
      order_.add(std::move(event));
    }
    for (const std::unique_ptr<Event>& event : order_.release(host.time)) {
      recorder_.apply(*event);
    }
    recorder_.tend(host.time);
    Batch batch = take_window_batch(recorder_, start_, host.time, ends_window);
    batch.totals = {{counter::kStartUnixNs, 1}, {counter::kPeriodNs, kPeriod.count()}};
    whole += batch.samples_by_outcome.at(raw(StackOutcome::kWhole));
    charge("record");
    append_rows(batch.rows, namer_.name(recorder_.take_name_requests()));
    charge("name");
    metrics_.observe(batch);
    window_.add(std::move(batch));
    if (ends_window) {
      const Nanos start = window_.start();
      state_.write_window(start, window_.close());
      metrics_.scrape({});
    }
    charge("store");
  }

  int64_t whole = 0;
  std::map<std::string, Nanos> cpu_by_stage;

 private:
  static constexpr Nanos kPeriod = Nanos(1s) / kHertz;

  void charge(const std::string& stage) {
    const Nanos before = std::exchange(charged_, own_usage().cpu);
    cpu_by_stage[stage] += charged_ - before;
  }

  Nanos charged_{};
  Nanos start_ = now();
  EventOrder order_;
  FileTable files_;
  Recorder recorder_{{.period = kPeriod,
                      .steps = {.keeps_commands = false, .is_one_build = false},
                      .gets_progress = true},
                     files_,
                     [](int) { return ""; }};
  Namer namer_{{.own_root = files_.roots().own()}};
  Metrics metrics_{"", ""};
  Window window_{"constructed"};
  StateDirectory state_;
};

int measure(const std::string& directory, uint64_t stack_top) {
  prepare_own_process();
  Consumer consumer(directory);
  Host host(stack_top);
  for (int second = 1; second <= kSeconds; ++second) {
    host.records.clear();
    host.run_second();
    // At this rate a window is full after about 2 s.
    consumer.consume(host, second % 2 == 0);
  }
  bool is_met = consumer.whole == int64_t{kCores} * kHertz * kSeconds;
  std::string stages;
  for (const auto& [stage, cpu] : consumer.cpu_by_stage) {
    const double cores = to_seconds(cpu) / kSeconds;
    stages += fmt::format("{} {:.2f}, ", stage, cores);
    is_met = is_met && cores < kMaxCoresOfAStage;
  }
  fmt::print("| {} cores at {} Hz, with {} execs a second | Cores: {}and {} whole stacks | {} |\n",
             kCores, kHertz, kExecsPerSecond, stages, consumer.whole, is_met ? "met" : "MISSED");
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
