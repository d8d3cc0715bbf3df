#include "capture/decode.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>

#include "base/byte_reader.h"
#include "base/page_size.h"
#include "bpf/records.h"

namespace phaseprof {
namespace {

struct PerfTrailer {
  uint32_t pid;
  uint32_t tid;
  uint64_t time;
};

struct PerfMapping {
  uint32_t pid;
  uint32_t tid;
  uint64_t start;
  uint64_t length;
  uint64_t offset;
  uint32_t major;
  uint32_t minor;
  uint64_t inode;
  uint64_t generation;
  uint32_t protection;
  uint32_t flags;
};

template <typename Bytes>
std::string text_in(const Bytes& bytes) {
  return {std::begin(bytes), std::ranges::find(bytes, 0)};
}

Usage decode(const pp_usage& usage) {
  static_assert(sizeof(Usage) == sizeof(pp_usage));
  return std::bit_cast<Usage>(usage);
}

Memory decode(const pp_memory& memory) {
  return std::bit_cast<Memory>(memory);
}

FileVersion decode(const pp_file& file) {
  return {{file.device, file.inode, file.generation},
          static_cast<int64_t>(file.change_time),
          file.size};
}

StartEvent decode(const pp_start& record) {
  StartEvent event{.parent = ProcessKey{record.parent},
                   .executable = decode(record.executable),
                   .root = RootKey{record.executable.root},
                   .usage = decode(record.usage),
                   .memory = decode(record.memory),
                   .own_pid = static_cast<int>(record.own_pid),
                   .uid = record.uid,
                   .gid = record.gid,
                   .comm = text_in(record.comm),
                   .argv0 = text_in(record.argv0),
                   .cgroup_id = record.cgroup_id,
                   .parent_rss_bytes = int64_t{record.parent_rss_pages} * page_bytes()};
  if (record.header.kind != PP_FORK) {
    event.kind = record.header.kind == PP_EXEC ? StartEvent::Kind::kExec : StartEvent::Kind::kAdopt;
  }
  return event;
}

EndEvent decode(const pp_end& record) {
  EndEvent event{.is_thread = record.header.kind == PP_THREAD_END,
                 .usage = decode(record.usage),
                 .memory = decode(record.memory),
                 .wait_status = static_cast<int>(record.wait_status),
                 .oom_killed = record.oom_killed != 0,
                 .blocked_ns = static_cast<int64_t>(record.blocked_ns),
                 .has_lost_files = record.has_lost_files != 0,
                 .brief_waits = std::bit_cast<BlockedTimes>(record.brief_wait_ns)};
  if (record.cause != PP_EXIT) {
    event.cause = record.cause == PP_EXEC ? EndEvent::Cause::kExec : EndEvent::Cause::kStillRunning;
  }
  return event;
}

EnvironmentEvent decode(const pp_environment& record) {
  EnvironmentEvent event;
  for (const auto& value : record.values) {
    event.values.push_back(text_in(value));
  }
  return event;
}

// Text after the last zero is left out.
void append_texts(std::span<const uint8_t> bytes, std::vector<std::string>& texts) {
  for (auto end = std::ranges::find(bytes, 0); end != bytes.end();
       end = std::ranges::find(bytes, 0)) {
    texts.emplace_back(bytes.begin(), end);
    bytes = {end + 1, bytes.end()};
  }
}

CommandEvent decode_command(ByteReader& reader) {
  const auto record = reader.read<pp_command>();
  CommandEvent event{.cpus = std::bit_cast<CpuMask>(record.cpus),
                     .root = RootKey{record.root},
                     .uid = record.uid,
                     .gid = record.gid,
                     .is_output_captured = record.is_output_captured != 0};
  std::vector<std::string> components;
  append_texts(reader.take(record.directory_bytes), components);
  for (size_t at = record.has_directory != 0 ? components.size() : 0; at-- > 0;) {
    event.directory += "/" + components[at];
  }
  const size_t tail_bytes = record.is_cut != 0 ? PP_ARGUMENT_TAIL_BYTES : 0;
  append_texts(reader.take(record.argument_bytes - tail_bytes), event.arguments);
  const size_t first_of_tail = event.arguments.size();
  append_texts(reader.take(tail_bytes), event.arguments);
  append_texts(reader.take(record.variable_bytes), event.environment);
  if (first_of_tail < event.arguments.size()) {
    // The middle of the command line was cut. This argument has lost its start, and the next one
    // may be the value of a lost flag, such as a secret.
    event.arguments[first_of_tail] = "...";
    if (first_of_tail + 1 < event.arguments.size() &&
        !event.arguments[first_of_tail + 1].starts_with('-')) {
      event.arguments.erase(event.arguments.begin() + static_cast<ptrdiff_t>(first_of_tail) + 1);
    }
  }
  return event;
}

MarkerEvent decode(const pp_marker& record) {
  return {.site = SiteId{record.site},
          .thread = decode(record.thread),
          .process = decode(record.process),
          .memory = decode(record.memory),
          .frame = record.frame,
          .return_address = record.return_address,
          .gone_frame = record.gone_frame,
          .goroutine = record.goroutine,
          .cpu_flags = record.cpu_flags,
          .is_on_other_stack = record.is_on_other_stack != 0,
          .name = text_in(record.name)};
}

AttachEvent decode(const pp_probing& record) {
  static_assert(PP_ALL_DETACHED == static_cast<int>(AttachEvent::Kind::kAllDetached));
  return {static_cast<AttachEvent::Kind>(record.change), record.inode,
          static_cast<MissReason>(record.reason)};
}

template <typename Element>
std::vector<Element> read_array(ByteReader& reader, size_t count) {
  std::vector<Element> elements(count);
  for (Element& element : elements) {
    element = reader.read<Element>();
  }
  return elements;
}

StackWindow read_window(ByteReader& reader, uint64_t address, size_t size) {
  const std::span<const uint8_t> bytes = reader.take(size);
  return {address, {bytes.begin(), bytes.end()}};
}

SampleEvent decode_sample(ByteReader& reader, bool keep_stack, CauseTexts* texts) {
  static_assert(PP_IN_KERNEL_THREAD == static_cast<int>(SampleContext::kKernelThread));
  const auto record = reader.read<pp_sample>();
  SampleEvent event{.context = static_cast<SampleContext>(record.context),
                    .stack_dropped = (record.flags & PP_STACK_DROPPED) != 0 || !keep_stack,
                    .after_breakpoint = (record.flags & PP_AFTER_BREAKPOINT) != 0,
                    .thread = decode(record.usage),
                    .rss_bytes = static_cast<int64_t>(record.rss_bytes),
                    .registers = std::bit_cast<Registers>(record.registers),
                    .stack_top = record.stack_top,
                    .goroutine_stack_top = record.goroutine_stack_top,
                    .kernel_frames = read_array<uint64_t>(reader, record.kernel_frames),
                    .wait = Nanos(record.wait_ns),
                    .blocker = static_cast<Blocker>(record.blocker % kBlockers)};
  if (texts != nullptr) {
    event.causes = {record.cause_reader,
                    texts->decode(record.header.cpu, reader.take(record.cause_bytes))};
  } else {
    reader.take(record.cause_bytes);
  }
  if (keep_stack) {
    event.links = read_array<FrameLink>(reader, record.frame_links);
    event.stack = read_window(reader, record.stack_address, record.stack_bytes);
    event.home = read_window(reader, record.home_address, record.home_bytes);
    for (const pp_window& segment : record.segments) {
      if (segment.bytes != 0) {
        event.segments.push_back(read_window(reader, segment.address, segment.bytes));
      }
    }
  }
  return event;
}

}  // namespace

std::unique_ptr<Event> decode_bpf_record(std::span<const uint8_t> record, bool keep_stack,
                                         CauseTexts* texts) {
  const auto header = ByteReader(record).read<pp_header>();
  auto event = std::make_unique<Event>();
  event->time = Nanos(header.time);
  event->process = ProcessKey{header.process};
  event->pid = static_cast<int>(header.pid);
  event->tid = static_cast<int>(header.tid);
  event->cpu = static_cast<int>(header.cpu);
  ByteReader reader(record);
  if (header.kind == PP_SAMPLE) {
    event->what = decode_sample(reader, keep_stack, texts);
  } else if (header.kind == PP_MARKER) {
    event->what = decode(reader.read<pp_marker>());
  } else if (header.kind == PP_ENVIRONMENT) {
    event->what = decode(reader.read<pp_environment>());
  } else if (header.kind == PP_COMMAND) {
    event->what = decode_command(reader);
  } else if (header.kind == PP_RESIZE) {
    event->what = ResizeEvent{static_cast<int64_t>(reader.read<pp_resize>().rss_bytes)};
  } else if (header.kind == PP_PROBING) {
    event->what = decode(reader.read<pp_probing>());
  } else if (header.kind == PP_PROGRESS) {
    const EndEvent so_far = decode(reader.read<pp_end>());
    event->what = ProgressEvent{so_far.usage, so_far.memory};
  } else if (header.kind == PP_FORK || header.kind == PP_ADOPT || header.kind == PP_EXEC) {
    event->what = decode(reader.read<pp_start>());
  } else {
    event->what = decode(reader.read<pp_end>());
  }
  return event;
}

std::unique_ptr<Event> decode_perf_record(std::span<const uint8_t> record) {
  ByteReader reader(record);
  const auto header = reader.read<perf_event_header>();
  const bool is_exec =
      header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
  if (record.size() < sizeof(PerfTrailer) ||
      (!is_exec && header.type != PERF_RECORD_MMAP2 && header.type != PERF_RECORD_LOST)) {
    return nullptr;
  }
  const auto trailer = ByteReader(record.last(sizeof(PerfTrailer))).read<PerfTrailer>();
  auto event = std::make_unique<Event>();
  event->time = Nanos(trailer.time);
  event->pid = static_cast<int>(trailer.pid);
  event->tid = static_cast<int>(trailer.tid);
  if (is_exec) {
    event->what = UnmapAllEvent{};
  } else if (header.type == PERF_RECORD_LOST) {
    event->what = MapsLostEvent{};
  } else {
    const auto mapping = reader.read<PerfMapping>();
    event->what =
        MapEvent{mapping.start, mapping.start + mapping.length, FileOffset{mapping.offset},
                 Inode{kernel_device(mapping.major, mapping.minor), mapping.inode,
                       static_cast<uint32_t>(mapping.generation)},
                 text_in(reader.rest())};
  }
  return event;
}

pp_kind kind_of(std::span<const uint8_t> record) {
  return static_cast<pp_kind>(ByteReader(record).read<uint32_t>());
}

Sighting decode_sighting(std::span<const uint8_t> record) {
  const auto sighting = ByteReader(record).read<pp_sighting>();
  return Sighting{decode(sighting.file),
                  RootKey{sighting.file.root},
                  static_cast<int>(sighting.tid),
                  sighting.map_start,
                  sighting.map_end,
                  sighting.uid};
}

size_t bytes_of(const Event& event) {
  size_t bytes = sizeof(Event);
  if (const auto* sample = std::get_if<SampleEvent>(&event.what)) {
    bytes += sample->stack.bytes.size() + sample->home.bytes.size() +
             sample->links.size() * sizeof(FrameLink);
    for (const StackWindow& segment : sample->segments) {
      bytes += segment.bytes.size();
    }
    for (const CauseItem& item : sample->causes.items) {
      bytes += sizeof(item) + item.text.size();
    }
  } else if (const auto* command = std::get_if<CommandEvent>(&event.what)) {
    for (const std::string& argument : command->arguments) {
      bytes += sizeof(std::string) + argument.size();
    }
  } else if (const auto* busy = std::get_if<BusyEvent>(&event.what)) {
    bytes += busy->intervals.size() * sizeof(Interval);
  } else if (const auto* files = std::get_if<FileUsesEvent>(&event.what)) {
    for (const FileAccess& use : files->uses) {
      bytes += sizeof(use) + use.path.size() + use.new_path.size();
    }
  } else if (const auto* waits = std::get_if<WaitsEvent>(&event.what)) {
    bytes += waits->waits.size() * sizeof(Wait);
  }
  return bytes;
}

}  // namespace phaseprof
