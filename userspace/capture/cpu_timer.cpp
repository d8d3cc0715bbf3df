#include "capture/cpu_timer.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/page_size.h"
#include "base/text.h"
#include "capture/perf_event.h"

namespace phaseprof {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

}  // namespace

std::optional<uint64_t> max_sample_rate() {
  const std::string text = read_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or("");
  return parse_number(text.substr(0, text.find('\n')));
}

Nanos sampling_period(int frequency) {
  if (const std::optional<uint64_t> limit = max_sample_rate();
      limit && std::cmp_greater(frequency, *limit)) {
    throw Error(fmt::format("a frequency of {} Hz is above this kernel's limit of {} Hz", frequency,
                            *limit),
                "lower it, or raise kernel.perf_event_max_sample_rate");
  }
  return Nanos(std::chrono::seconds(1)) / frequency;
}

std::vector<int> online_cpus() {
  const std::string list = read_file("/sys/devices/system/cpu/online").value_or("");
  std::vector<int> cpus;
  for (const std::string_view range :
       split(std::string_view(list).substr(0, list.find('\n')), ',')) {
    const uint64_t first = parse_number(range.substr(0, range.find('-'))).value_or(0);
    const uint64_t last = parse_number(range.substr(range.find('-') + 1)).value_or(0);
    for (uint64_t cpu = first; cpu <= last; ++cpu) {
      cpus.push_back(static_cast<int>(cpu));
    }
  }
  if (cpus.empty()) {
    throw Error("cannot list the online CPUs", "mount /sys");
  }
  return cpus;
}

std::unique_ptr<CpuTimer> CpuTimer::start(int cpu, Nanos period, int program) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = period.count();
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  attributes.disabled = 1;
  attributes.exclude_idle = 1;
  attributes.mmap = 1;
  attributes.mmap2 = 1;
  attributes.comm = 1;
  attributes.comm_exec = 1;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.watermark = 1;
  attributes.wakeup_watermark = kBufferBytes / 4;
  Fd event = open_perf_event(attributes, -1, cpu);
  if (!event && errno == ENODEV) {
    return nullptr;
  }
  Fd link = event ? link_to_perf_event(program, event) : Fd();
  if (!link) {
    throw Error("cannot start a sampling timer: " + errno_text(errno),
                "run as root on a kernel with CONFIG_PERF_EVENTS");
  }
  return std::make_unique<CpuTimer>(std::move(event), std::move(link));
}

CpuTimer::CpuTimer(Fd event, Fd link)
    : event_(std::move(event)),
      link_(std::move(link)),
      mapping_(mmap(nullptr, page_bytes() + kBufferBytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                    event_.get(), 0)) {
  if (mapping_ == MAP_FAILED) {
    throw Error("cannot map a perf buffer: " + errno_text(errno), "grant CAP_IPC_LOCK");
  }
  ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0);
}

CpuTimer::~CpuTimer() {
  munmap(mapping_, page_bytes() + kBufferBytes);
}

void CpuTimer::consume(const std::function<void(std::span<const uint8_t>)>& reader) {
  auto* control = static_cast<perf_event_mmap_page*>(mapping_);
  const std::span buffer(static_cast<const uint8_t*>(mapping_) + page_bytes(), kBufferBytes);
  const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
  for (uint64_t tail = control->data_tail; tail < head;) {
    std::span<const uint8_t> record = buffer.subspan(tail % kBufferBytes);
    const size_t size = ByteReader(record).read<perf_event_header>().size;
    if (size > record.size()) {
      wrapped_.assign(record.begin(), record.end());
      const std::span<const uint8_t> rest = buffer.first(size - record.size());
      wrapped_.insert(wrapped_.end(), rest.begin(), rest.end());
      record = wrapped_;
    }
    reader(record.first(size));
    tail += size;
  }
  std::atomic_ref(control->data_tail).store(head, std::memory_order_release);
}

void CpuTimer::set_period(Nanos period) const {
  const uint64_t value = period.count();
  ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &value);
}

void CpuTimer::stop() const {
  ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
}

bool CpuTimer::is_alive() const {
  std::array<uint64_t, 2> first{};
  std::array<uint64_t, 2> second{};
  return read(event_.get(), first.data(), sizeof(first)) > 0 &&
         read(event_.get(), second.data(), sizeof(second)) > 0 && first != second;
}

}  // namespace phaseprof
