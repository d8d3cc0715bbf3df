#include "capture/uprobes.h"

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "capture/multi_uprobes.h"
#include "capture/perf_event.h"
#include "model/registers.h"

namespace phaseprof {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr int kNotSupported = 524;  // The kernel's own ENOTSUPP.

uint64_t key_of(uint64_t cookie, const Site& site) {
  return cookie * kPageBytes + raw(site.offset) % kPageBytes;
}

bool is_allocator(const Uprobes::Request& request) {
  return request.group->marker.kind == MarkerKind::kAllocator;
}

Error refusal(int code) {
  return Error(code == kNotSupported ? "one of its instructions is not supported"
                                     : errno_text(code));
}

perf_event_attr tracefs_event(uint64_t id) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.config = id;
  return attributes;
}

pp_site describe(const Marker& marker, const Site& site) {
  static_assert(PP_GO_COLLECTED == static_cast<int>(Allocator::kGoCollected));
  static_assert(PP_FOCUS_LEAVE_SEQUENCE == static_cast<int>(Focus::kLeaveSequence));
  pp_site result{.id = raw(site.id), .allocator = raw(site.allocator), .focus = raw(site.focus)};
  const bool is_mark = site.role == Site::Role::kMark || site.role == Site::Role::kEndMark;
  result.flags = (site.role == Site::Role::kEnter ? PP_SITE_ENTRY : 0) |
                 (is_mark ? PP_SITE_PROCESS_USAGE : 0) | (site.is_go ? PP_SITE_GO : 0);
  if (site.role != Site::Role::kNone && !site.is_exit) {
    result.skip_bits = marker.skip.bits;
    result.skip_register =
        site.is_go ? kGoArguments.at(marker.skip.position) : kCArguments.at(marker.skip.position);
  }
  if (marker.name_argument && site.role != Site::Role::kNone) {
    const auto [type, position] = *marker.name_argument;
    const auto registers = type == NameArgument::Type::kGoString
                               ? std::span<const uint8_t>(kGoArguments)
                               : std::span<const uint8_t>(kCArguments);
    const bool has_length = type != NameArgument::Type::kCString;
    result.flags |= has_length ? PP_SITE_NAME_SLICE : PP_SITE_NAME_STRING;
    result.name_register = registers[position];
    result.length_register = registers[position + (has_length ? 1 : 0)];
  }
  return result;
}

}  // namespace

Uprobes::~Uprobes() {
  destroy(attachments_);
}

void Uprobes::link_multi(Attachment& attachment) {
  const auto& [file, group] = attachment.requests.front();
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> cookies;
  for (const Site& site : group->sites) {
    offsets.push_back(raw(site.offset));
    cookies.push_back(++last_cookie_);
    attachment.entries.push_back(
        {group->id, key_of(last_cookie_, site), describe(group->marker, site)});
  }
  Fd link = attach_multi_uprobes(programs_.marker_program(), path_of(file), offsets, cookies);
  if (!link) {
    throw refusal(errno);
  }
  attachment.handles.push_back(std::move(link));
}

// The probes of an event are told apart by their offset within a page. The few that share one go
// into a further event.
void Uprobes::link_tracefs(Attachment& attachment) {
  struct Layer {
    uint64_t cookie = 0;
    std::bitset<kPageBytes> taken;
    std::vector<Tracefs::Probe> probes;
  };
  std::vector<Layer> layers;
  for (const auto& [file, group] : attachment.requests) {
    for (const Site& site : group->sites) {
      const uint64_t slot = raw(site.offset) % kPageBytes;
      auto layer =
          std::ranges::find_if(layers, [slot](const Layer& each) { return !each.taken[slot]; });
      if (layer == layers.end()) {
        layer = layers.insert(layer, {++last_cookie_});
      }
      layer->taken[slot] = true;
      layer->probes.push_back({file, raw(site.offset)});
      attachment.entries.push_back(
          {group->id, key_of(layer->cookie, site), describe(group->marker, site)});
    }
  }
  if (!tracefs_) {
    tracefs_.emplace();
  }
  for (const Layer& layer : layers) {
    const uint64_t id = tracefs_->define(layer.cookie, layer.probes);
    attachment.tracefs_events.push_back(layer.cookie);
    open_tracefs_event(attachment, layer.cookie, id);
  }
}

// The program belongs to the tracefs event, so one link serves every CPU and every thread. It must
// not be on an inherited event: from Linux 6.10 the first child to exit would take it along.
void Uprobes::open_tracefs_event(Attachment& attachment, uint64_t cookie, uint64_t id) {
  const bool follows_target = is_allocator(attachment.requests.front());
  const int program = follows_target ? programs_.allocator_program() : programs_.marker_program();
  const auto keep = [&attachment](Fd handle) {
    if (!handle && errno != ESRCH) {
      throw refusal(errno);
    }
    attachment.handles.push_back(std::move(handle));
  };
  bool is_linked = false;
  for (const int thread : follows_target ? programs_.threads() : std::vector{-1}) {
    Fd own = open_perf_event(tracefs_event(id), thread, follows_target ? -1 : sched_getcpu());
    if (own && !std::exchange(is_linked, true)) {
      keep(link_to_perf_event(program, own, cookie));
    }
    keep(std::move(own));
    if (follows_target) {
      keep(open_inherited(attachment, id, thread));
    }
  }
}

// Only a tracefs event may be inherited: on an event of the uprobe PMU it makes fork() fail.
//
// At a context switch the kernel may swap two tasks' inherited events, and when one task then exits
// the other loses its probes. From Linux 6.12 (7e8b255650fc) events that sample their counts are
// never swapped. Before that, each new process needs an event of its own, from follow().
Fd Uprobes::open_inherited(Attachment& attachment, uint64_t id, int thread) {
  perf_event_attr attributes = tracefs_event(id);
  attributes.inherit = 1;
  attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
  Fd event = open_perf_event(attributes, thread, -1);
  if (!event && errno == EINVAL) {
    attachment.swappable_events.insert(id);
    attributes.sample_type = 0;
    event = open_perf_event(attributes, thread, -1);
  }
  return event;
}

void Uprobes::follow(int pid) {
  for (Attachment& attachment : attachments_) {
    std::erase_if(attachment.followed, [](const auto& each) { return kill(each.first, 0) != 0; });
    for (const uint64_t id : attachment.swappable_events) {
      attachment.followed.emplace_back(pid, open_perf_event(tracefs_event(id), pid, -1));
    }
  }
}

std::list<Uprobes::Attachment> Uprobes::create(const std::vector<Request>& requests,
                                               Failures& failures) {
  std::list<std::vector<Request>> batches(1);
  for (const Request& request : requests) {
    (use_multi_ || is_allocator(request) ? batches.emplace_back() : batches.front())
        .push_back(request);
  }
  std::list<Attachment> created;
  for (const std::vector<Request>& batch : batches) {
    if (batch.empty()) {
      continue;
    }
    std::list<Attachment> attempt;
    Attachment& attachment = attempt.emplace_back(Attachment{batch});
    try {
      if (use_multi_ && !is_allocator(batch.front())) {
        link_multi(attachment);
      } else {
        link_tracefs(attachment);
      }
      created.splice(created.end(), attempt);
    } catch (const Error& error) {
      destroy(attempt);
      if (batch.size() == 1) {
        failures[batch.front().group->id] = error.what();
        continue;
      }
      const auto middle = batch.begin() + std::ssize(batch) / 2;
      batches.emplace_back(batch.begin(), middle);
      batches.emplace_back(middle, batch.end());
    }
  }
  return created;
}

// The programs ignore a probe until it is in their map.
void Uprobes::enable(std::list<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    // Exits come after entries, so that no span starts that could not end.
    for (const bool entries : {false, true}) {
      for (const Entry& entry : attachment.entries) {
        if (((entry.site.flags & PP_SITE_ENTRY) != 0) == entries) {
          bpf_map_update_elem(programs_.site_map(), &entry.key, &entry.site, BPF_ANY);
        }
      }
    }
  }
  attachments_.splice(attachments_.end(), attachments);
}

void Uprobes::destroy(std::list<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    for (const Entry& entry : attachment.entries) {
      bpf_map_delete_elem(programs_.site_map(), &entry.key);
    }
  }
  // Each waits for the kernel's grace periods, which those that wait together share.
  std::vector<std::jthread> closers;
  for (Attachment& attachment : attachments) {
    closers.emplace_back([this, &attachment] {
      attachment.followed.clear();
      attachment.handles.clear();
      for (const uint64_t event : attachment.tracefs_events) {
        if (tracefs_) {
          tracefs_->remove(event);
        }
      }
    });
  }
  closers.clear();
  attachments.clear();
}

Uprobes::Failures Uprobes::attach(const std::vector<Request>& requests) {
  Failures failures;
  std::list<Attachment> created = create(requests, failures);
  enable(created);
  return failures;
}

Uprobes::Failures Uprobes::detach(const std::set<GroupId>& groups) {
  const auto is_going = [&groups](const Request& each) { return groups.contains(each.group->id); };
  std::list<Attachment> going;
  std::vector<Request> staying;
  for (auto at = attachments_.begin(); at != attachments_.end();) {
    const auto attachment = at++;
    if (std::ranges::any_of(attachment->requests, is_going)) {
      std::ranges::remove_copy_if(attachment->requests, std::back_inserter(staying), is_going);
      going.splice(going.end(), attachments_, attachment);
    }
  }
  // The others of a batch get new probes first. Switching over in the map leaves next to no gap.
  Failures failures;
  std::list<Attachment> created = create(staying, failures);
  enable(created);
  destroy(going);
  return failures;
}

Uprobes::Counts Uprobes::take_counts(GroupId group) {
  Counts counts;
  for (Attachment& attachment : attachments_) {
    for (Entry& entry : attachment.entries) {
      pp_site latest{};
      if (entry.group == group &&
          bpf_map_lookup_elem(programs_.site_map(), &entry.key, &latest) == 0) {
        counts.hits += latest.hits - entry.site.hits;
        counts.lost += latest.lost - entry.site.lost;
        entry.site = latest;
      }
    }
  }
  return counts;
}

}  // namespace phaseprof
