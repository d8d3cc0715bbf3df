#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <ranges>

#include "base/error.h"
#include "base/fd.h"
#include "base/page_size.h"
#include "base/text.h"
#include "capture/requirements.h"
#include "model/machine.h"
#include "phaseprof.skel.h"

namespace phaseprof {
namespace {

int print_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  return level == LIBBPF_DEBUG ? 0 : std::vfprintf(stderr, format, arguments);
}

Error kernel_refusal(const std::string& action, int code) {
  const std::string cause = "the kernel refused to " + action + ": " + errno_text(code);
  if (is_locked_down()) {
    return {cause, kLockdownRemedy};
  }
  if (code == EPERM) {
    return {cause, "run as the host's root, without a seccomp filter on bpf"};
  }
  return {cause, "phaseprof needs Linux 6.1 or later; set PHASEPROF_BPF_LOG=1 to see the reason"};
}

pp_settings settings_for(const ProgramOptions& options) {
  struct stat pid_namespace {};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    throw system_error("cannot identify our pid namespace", errno);
  }
  static_assert(PP_TARGET_CGROUP == static_cast<int>(Target::Kind::kCgroup));
  static_assert(PP_TARGET_HOST == static_cast<int>(Target::Kind::kHost));
  pp_settings settings{.sample_wakeup_bytes = options.sample_ring_bytes / 8,
                       .event_ring_bytes = options.event_ring_bytes,
                       .code_address_bits = without_signature(UINT64_MAX),
                       .busy_ring_bytes = options.busy_ring_bytes,
                       .has_focus = options.has_focus ? 1U : 0U,
                       .target = static_cast<__u32>(options.target.kind),
                       .root_pid = static_cast<__u32>(options.target.pid),
                       .pid_namespace = static_cast<__u32>(pid_namespace.st_ino),
                       .has_owner = options.target.owner ? 1U : 0U,
                       .owner_uid = options.target.owner ? options.target.owner->uid : 0,
                       .page_bytes = page_bytes(),
                       .file_ring_bytes = options.file_ring_bytes,
                       .wait_ring_bytes = options.wait_ring_bytes};
  static_assert(Target::kMaxIncluded == PP_MAX_INCLUDED);
  std::ranges::copy(options.target.included | std::views::take(Target::kMaxIncluded),
                    settings.included_pids);
  for (size_t at = 0; at < std::min<size_t>(options.variables.size(), PP_VARIABLES); ++at) {
    pp_variable& variable = settings.variables[at];
    const std::string name = options.variables[at] + "=";
    variable.length = name.copy(reinterpret_cast<char*>(variable.name), sizeof(variable.name));
    std::memset(variable.mask, 0xff, variable.length);
  }
  return settings;
}

// Returns false if the kernel has no io_uring.
bool aim_at_io_uring(bpf_program* program) {
  return bpf_program__set_attach_target(program, 0, "io_uring_submit_req") == 0 ||
         bpf_program__set_attach_target(program, 0, "io_uring_submit_sqe") == 0;
}

void visit_every_thread(const bpf_program* program) {
  const Fd link(bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, nullptr));
  const Fd iterator(link ? bpf_iter_create(link.get()) : -1);
  if (!iterator) {
    throw kernel_refusal("list the running threads", errno);
  }
  read_rest(iterator.get(), 1);
}

// Visits every entry of a hash map with 64-bit keys that is there throughout, whatever else comes
// and goes meanwhile. Returns false if it could not.
bool visit_entries(const bpf_map* map, const std::function<void(uint64_t, const int*)>& visit) {
  constexpr uint32_t kAtOnce = 256;
  const size_t words = bpf_map__value_size(map) / sizeof(int);
  std::vector<uint64_t> keys(kAtOnce);
  std::vector<int> values(kAtOnce * words);
  uint32_t bucket = 0;
  for (int status = 0; status != -ENOENT;) {
    uint32_t count = kAtOnce;
    status = bpf_map_lookup_batch(bpf_map__fd(map), &bucket, &bucket, keys.data(), values.data(),
                                  &count, nullptr);
    if (status != 0 && status != -ENOENT) {
      return false;
    }
    for (size_t at = 0; at < count; ++at) {
      visit(keys[at], &values[at * words]);
    }
  }
  return true;
}

}  // namespace

Programs::Programs(const ProgramOptions& options) : skeleton_(nullptr, phaseprof_bpf__destroy) {
  require_privilege();
  require_kernel_types();
  require_own_proc();
  libbpf_set_print(secure_getenv("PHASEPROF_BPF_LOG") != nullptr ? print_libbpf : nullptr);
  skeleton_.reset(phaseprof_bpf__open());
  if (!skeleton_) {
    throw system_error("cannot open the BPF programs", errno);
  }
  const auto& programs = skeleton_->progs;
  skeleton_->rodata->settings = settings_for(options);
  skeleton_->bss->control.cgroup_id = options.target.cgroup_id;
  bpf_map__set_max_entries(skeleton_->maps.samples, options.sample_ring_bytes);
  bpf_map__set_max_entries(skeleton_->maps.events, options.event_ring_bytes);
  bpf_map__set_max_entries(skeleton_->maps.busy, std::max(options.busy_ring_bytes, page_bytes()));
  bpf_map__set_max_entries(skeleton_->maps.file_uses,
                           std::max(options.file_ring_bytes, page_bytes()));
  bpf_map__set_max_entries(skeleton_->maps.waits, std::max(options.wait_ring_bytes, page_bytes()));
  const bool watches_files = options.file_ring_bytes != 0;
  bpf_program__set_autoload(programs.on_call_end, watches_files);
  bpf_program__set_autoload(programs.files_on_exec, watches_files);
  bpf_program__set_autoload(programs.on_io_uring_request,
                            watches_files && aim_at_io_uring(programs.on_io_uring_request));
  for (bpf_map* for_files :
       {skeleton_->maps.use_spaces, skeleton_->maps.sent_names, skeleton_->maps.sent_reads}) {
    bpf_map__set_autocreate(for_files, watches_files);
  }
  bpf_program__set_autoload(programs.on_wait_end, options.wait_stacks);
  bpf_program__set_autoload(programs.on_cgroup_move, options.target.kind == Target::Kind::kCgroup);
  for (bpf_program* for_probes :
       {programs.on_marker, programs.inspect_thread, programs.report_probing, programs.gate_on_fork,
        programs.gate_on_exec, programs.gate_on_exit}) {
    bpf_program__set_autoload(for_probes, options.markers);
    bpf_program__set_autoattach(for_probes, false);
  }
  bpf_program__set_autoload(programs.on_allocator, options.allocations);
  bpf_program__set_autoload(programs.report_running, options.progress);
  for (bpf_program* by_hand : {programs.adopt_running, programs.report_running,
                               programs.release_running, programs.name_kernel_address}) {
    bpf_program__set_autoattach(by_hand, false);
  }
}

void Programs::load() {
  if (const int status = phaseprof_bpf__load(skeleton_.get()); status != 0) {
    throw kernel_refusal("load the BPF programs", -status);
  }
}

void Programs::follow() {
  if (const int status = phaseprof_bpf__attach(skeleton_.get()); status != 0) {
    throw kernel_refusal("attach to the scheduler's tracepoints", -status);
  }
  skeleton_->bss->control.is_following = 1;
  visit_every_thread(skeleton_->progs.adopt_running);
}

void Programs::follow_cgroup(uint64_t id) const {
  skeleton_->bss->control.cgroup_id = id;
  visit_every_thread(skeleton_->progs.adopt_running);
}

void Programs::report_progress() const {
  visit_every_thread(skeleton_->progs.report_running);
}

void Programs::forget_sent_paths() const {
  skeleton_->bss->control.name_salt = skeleton_->bss->control.name_salt + 1;
}

void Programs::wake_at_next_record(bool is_wanted) const {
  skeleton_->bss->control.is_dozing = is_wanted ? 1 : 0;
}

void Programs::release() {
  phaseprof_bpf__detach(skeleton_.get());
  visit_every_thread(skeleton_->progs.release_running);
}

void Programs::add_compiler(const pp_compiler_key& file, const pp_compiler& compiler) const {
  bpf_map_update_elem(bpf_map__fd(skeleton_->maps.compilers), &file, &compiler, BPF_NOEXIST);
  skeleton_->bss->control.compilers_recognized += 1;
}

void Programs::remove_compiler(const pp_compiler_key& file) const {
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.compilers), &file);
}

int Programs::sampler() const {
  return bpf_program__fd(skeleton_->progs.on_timer);
}

int Programs::marker_program() const {
  return bpf_program__fd(skeleton_->progs.on_marker);
}

std::vector<int> Programs::gate_parts() const {
  const auto& programs = skeleton_->progs;
  std::vector<int> parts = {
      bpf_program__fd(programs.inspect_thread), bpf_program__fd(programs.report_probing),
      bpf_program__fd(programs.gate_on_fork),   bpf_program__fd(programs.gate_on_exec),
      bpf_program__fd(programs.gate_on_exit),   bpf_map__fd(skeleton_->maps.probed_processes),
      bpf_map__fd(skeleton_->maps.lineage),     bpf_program__fd(programs.on_marker)};
  if (bpf_program__autoload(programs.on_allocator)) {
    parts.push_back(bpf_program__fd(programs.on_allocator));
  }
  return parts;
}

int Programs::sample_ring() const {
  return bpf_map__fd(skeleton_->maps.samples);
}

int Programs::event_ring() const {
  return bpf_map__fd(skeleton_->maps.events);
}

int Programs::sighting_ring() const {
  return bpf_map__fd(skeleton_->maps.sightings);
}

int Programs::busy_ring() const {
  return bpf_map__fd(skeleton_->maps.busy);
}

int Programs::file_ring() const {
  return bpf_map__fd(skeleton_->maps.file_uses);
}

int Programs::wait_ring() const {
  return bpf_map__fd(skeleton_->maps.waits);
}

int Programs::site_map() const {
  return bpf_map__fd(skeleton_->maps.sites);
}

pp_counters Programs::counters() const {
  std::atomic_thread_fence(std::memory_order_acquire);
  return skeleton_->bss->counters;
}

void Programs::mute(const Sighting& sighting, Nanos time) const {
  const FileVersion& version = sighting.version;
  const pp_file file{.root = raw(sighting.root),
                     .inode = version.inode.number,
                     .change_time = static_cast<__u64>(version.change_time),
                     .size = version.size,
                     .device = static_cast<__u32>(version.inode.device),
                     .generation = version.inode.generation};
  const int64_t last_seen = time.count();
  bpf_map_update_elem(bpf_map__fd(skeleton_->maps.seen_files), &file, &last_seen, BPF_EXIST);
}

std::set<int> Programs::pids() const {
  std::set<int> pids;
  visit_entries(skeleton_->maps.threads, [&pids](uint64_t /*task*/, const int* tid_and_pid) {
    pids.insert(tid_and_pid[1]);
  });
  pids.erase(0);
  return pids;
}

std::optional<std::vector<ProcessKey>> Programs::processes() const {
  std::vector<ProcessKey> keys;
  if (!visit_entries(skeleton_->maps.processes, [&keys](uint64_t key, const int* /*state*/) {
        keys.push_back(ProcessKey{key});
      })) {
    return std::nullopt;
  }
  std::ranges::sort(keys);
  return keys;
}

std::map<std::string, Nanos> Programs::run_times() const {
  std::map<std::string, Nanos> times;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton_->obj) {
    bpf_prog_info info{};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0 &&
        info.run_time_ns > 0) {
      times[bpf_program__name(program)] = Nanos(info.run_time_ns);
    }
  }
  return times;
}

std::optional<KernelSymbol> Programs::name_kernel_address(uint64_t address) const {
  bpf_test_run_opts run{.sz = sizeof(run)};
  run.ctx_in = &address;
  run.ctx_size_in = sizeof(address);
  if (bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.name_kernel_address), &run) != 0) {
    return std::nullopt;
  }
  // "name+0xOFFSET/0xSIZE [module]", or the bare address.
  const std::string_view text = skeleton_->bss->kernel_symbol;
  const size_t plus = text.find("+0x");
  if (plus == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view offset = text.substr(plus + 3, text.find('/') - plus - 3);
  return KernelSymbol{std::string(text.substr(0, std::min(plus, text.find('.', 1)))),
                      parse_number(offset, 16).value_or(0)};
}

Fd enable_bpf_statistics() {
  require_privilege();
  Fd statistics(bpf_enable_stats(BPF_STATS_RUN_TIME));
  if (!statistics) {
    throw kernel_refusal("time BPF programs", errno);
  }
  return statistics;
}

}  // namespace phaseprof
