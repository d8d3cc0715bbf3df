#include "probes/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "process/tool_name.h"

namespace phaseprof {
namespace {

constexpr size_t kMaxFunctionsPerMarker = 64;
constexpr size_t kMaxCalledFunctions = 500;
constexpr size_t kListedCandidates = 8;

struct AllocatorFunction {
  const char* symbol;
  Allocator allocator;
};

// The first proves that the allocator is glibc's, whose block headers the probes read.
constexpr std::array<AllocatorFunction, 9> kAllocatorFunctions = {{
    {"__libc_malloc", Allocator::kMalloc},
    {"malloc", Allocator::kMalloc},
    {"calloc", Allocator::kCalloc},
    {"realloc", Allocator::kRealloc},
    {"memalign", Allocator::kMemalign},
    {"aligned_alloc", Allocator::kMemalign},
    {"posix_memalign", Allocator::kPosixMemalign},
    {"valloc", Allocator::kMalloc},
    {"free", Allocator::kFree},
}};
constexpr std::array<AllocatorFunction, 2> kGoAllocatorFunctions = {{
    {"runtime.mallocgc", Allocator::kGoMalloc},
    {"runtime.(*gcControllerState).resetLive", Allocator::kGoCollected},
}};

struct File {
  SandboxClient& sandbox;
  int descriptor;
  std::string path;
  const Description& description;

  std::span<const AllocatorFunction> allocator_functions() const {
    return description.is_go ? std::span<const AllocatorFunction>(kGoAllocatorFunctions)
                             : std::span<const AllocatorFunction>(kAllocatorFunctions);
  }

  Error unreadable() const {
    return {fmt::format("cannot read the functions of {}", path), "check that it is not damaged"};
  }
};

using Matches = std::span<const std::vector<FunctionSymbol>>;
using SiteMap = std::map<FileOffset, Site>;

std::vector<FunctionQuery> queries_of(const File& file, const Marker& marker, bool is_first_look) {
  std::vector<FunctionQuery> queries;
  if (marker.kind == MarkerKind::kAllocator) {
    for (const AllocatorFunction& function : file.allocator_functions()) {
      queries.push_back({function.symbol, false, is_first_look});
    }
  }
  for (const std::string& symbol : marker.symbols) {
    queries.push_back({symbol, marker.symbols_are_globs, is_first_look && !marker.preset.empty()});
  }
  return queries;
}

void require_one_function(const File& file, const Marker& marker,
                          const std::vector<FunctionSymbol>& functions) {
  const std::string symbol = printable(marker.symbols.front());
  if (functions.empty()) {
    const auto nearest = file.sandbox.nearest_functions(file.descriptor, symbol);
    throw Error(fmt::format("there is no function '{}' in {}", symbol, file.path),
                nearest.empty() ? "it has no symbols, so name another as BINARY:SYMBOL"
                                : "the nearest are " + join(nearest, ", "));
  }
  std::map<std::string, std::string> signatures;
  for (const FunctionSymbol& function : functions) {
    signatures.emplace(function.symbol, function.signature);
  }
  std::vector<std::string> candidates;
  for (const auto& [mangled, signature] : signatures) {
    // Constructors and Rust's generic functions come in several that differ only when mangled.
    const bool is_distinct =
        std::ranges::count(functions, signature, &FunctionSymbol::signature) == 1;
    candidates.push_back("'" + (is_distinct ? signature : mangled) + "'");
  }
  if (!marker.symbols_are_globs && candidates.size() > 1) {
    const size_t count = candidates.size();
    candidates.resize(std::min(count, kListedCandidates));
    throw Error(
        fmt::format("'{}' names {} functions in {}", symbol, count, file.path),
        "choose one of " + join(candidates, ", ") + (count > candidates.size() ? ", ..." : ""));
  }
  const size_t limit =
      marker.kind == MarkerKind::kCalls ? kMaxCalledFunctions : kMaxFunctionsPerMarker;
  if (functions.size() > limit) {
    throw Error(fmt::format("'{}' matches {} functions in {}", symbol, functions.size(), file.path),
                fmt::format("narrow it to {} at most", limit));
  }
}

// Returns the site of the function's entry.
Site& add_function(const File& file, const FunctionSymbol& function, bool with_exits,
                   bool follow_tail_calls, SiteMap& sites) {
  const auto plans = file.sandbox.plan_probes(
      file.descriptor, {{function.address, function.size, with_exits, follow_tail_calls}});
  if (!plans) {
    throw file.unreadable();
  }
  const ProbePlan& plan = plans->front();
  if (!plan.refusal.empty()) {
    throw Error(fmt::format("'{}' in {} cannot be probed safely: {}", function.name, file.path,
                            plan.refusal),
                "mark its caller, or use a sampled phase");
  }
  for (const FunctionExit& exit : plan.exits) {
    const bool was_plain_exit = sites[exit.offset].is_exit && !sites[exit.offset].is_tail_call;
    Site& site = sites[exit.offset];
    site.is_exit = true;
    site.is_tail_call = exit.is_tail_call && !was_plain_exit;
    if (exit.condition != FunctionExit::kAlways) {
      site.condition = exit.condition;
    }
  }
  sites[plan.entry].is_loop_head = plan.loops_to_entry;
  sites[plan.entry].return_slot = plan.return_slot;
  return sites[plan.entry];
}

void add_allocator(const File& file, Matches matches, SiteMap& sites) {
  const bool has_malloc = !file.description.is_go && !matches[1].empty();
  if (has_malloc && (matches[0].empty() || matches[0][0].address != matches[1][0].address ||
                     matches.back().empty())) {
    throw Error(fmt::format("{} has an allocator that is not glibc's", file.path),
                "its allocations are reported as unknown");
  }
  for (size_t at = 0; at < matches.size() && !matches[0].empty(); ++at) {
    const Allocator allocator = file.allocator_functions()[at].allocator;
    for (const FunctionSymbol& function : matches[at]) {
      add_function(file, function, allocator < Allocator::kFree, true, sites).allocator = allocator;
    }
  }
}

void add_header_sites(const File& file, SiteMap& sites) {
  constexpr std::array kRoles = {Site::Role::kNone, Site::Role::kMark, Site::Role::kEndMark,
                                 Site::Role::kScope, Site::Role::kEndScope};
  for (const HeaderSite& each : file.description.header_sites) {
    if (raw(each.kind) < kRoles.size()) {
      sites[each.offset] = {.role = kRoles.at(raw(each.kind)), .name = each.name};
    }
  }
}

void add_named(const File& file, Matches matches, FilePlan::Entry& entry, SiteMap& sites) {
  const Marker& marker = *entry.marker;
  for (const std::vector<FunctionSymbol>& found : matches) {
    entry.functions.insert(entry.functions.end(), found.begin(), found.end());
  }
  std::erase_if(entry.functions, [&marker](const FunctionSymbol& function) {
    return matches_any_glob(marker.excluded, function.name);
  });
  if (entry.functions.empty() && marker.is_optional) {
    return;
  }
  require_one_function(file, marker, entry.functions);
  if (marker.kind == MarkerKind::kSampled || marker.kind == MarkerKind::kCalls) {
    return;
  }
  const bool is_span = marker.kind == MarkerKind::kSpan;
  const Site::Role mark =
      marker.kind == MarkerKind::kMark ? Site::Role::kMark : Site::Role::kEndMark;
  for (const FunctionSymbol& function : entry.functions) {
    Site& site = add_function(file, function, is_span, marker.follow_tail_calls, sites);
    site.role = is_span ? Site::Role::kEnter : mark;
    site.name = marker.name;
    site.function_start = function.address;
    site.function_bytes = function.size;
  }
}

void list_sites(const File& file, SiteMap& sites, FilePlan::Entry& entry) {
  // A Go program's C functions run on a system stack, with no goroutine in the register.
  const bool is_go = file.description.is_go && entry.marker->kind != MarkerKind::kHeader &&
                     std::ranges::all_of(entry.functions, [](const FunctionSymbol& function) {
                       return function.symbol.find('.') != std::string::npos;
                     });
  for (auto& [offset, site] : sites) {
    site.offset = offset;
    site.is_go = is_go;
    entry.sites.push_back(std::move(site));
  }
}

// Each function gets an entry of its own, so that it can be refused or throttled alone.
void split_calls(const File& file, FilePlan& plan) {
  for (FilePlan::Entry& entry : std::exchange(plan.entries, {})) {
    if (entry.marker->kind != MarkerKind::kCalls || !entry.problem.empty() ||
        entry.functions.empty()) {
      plan.entries.push_back(std::move(entry));
      continue;
    }
    for (const FunctionSymbol& function : entry.functions) {
      FilePlan::Entry& own = plan.entries.emplace_back(FilePlan::Entry{entry.marker, {function}});
      try {
        SiteMap sites;
        Site& start = add_function(file, function, true, true, sites);
        start.role = Site::Role::kEnter;
        start.name = function.name;
        list_sites(file, sites, own);
      } catch (const Error& problem) {
        own.problem = problem.what();
        own.is_one_of_many = entry.functions.size() > 1;
      }
    }
  }
}

FilePlan::Entry plan_marker(const File& file, const Marker& marker, Matches matches) {
  FilePlan::Entry entry{&marker};
  SiteMap sites;
  try {
    if (marker.kind == MarkerKind::kHeader) {
      add_header_sites(file, sites);
    } else if (marker.kind == MarkerKind::kAllocator) {
      add_allocator(file, matches, sites);
    } else {
      add_named(file, matches, entry, sites);
    }
  } catch (const Error& problem) {
    entry.problem = problem.what();
    return entry;
  }
  list_sites(file, sites, entry);
  return entry;
}

void plan_unfound_entries(const File& file, bool is_first_look, FilePlan& plan) {
  std::vector<FunctionQuery> queries;
  std::vector<std::pair<FilePlan::Entry*, size_t>> wanted;
  for (FilePlan::Entry& entry : plan.entries) {
    if (entry.functions.empty() && entry.sites.empty() && entry.problem.empty()) {
      const std::vector<FunctionQuery> own = queries_of(file, *entry.marker, is_first_look);
      queries.insert(queries.end(), own.begin(), own.end());
      wanted.emplace_back(&entry, own.size());
    }
  }
  const auto matches = queries.empty() ? std::vector<std::vector<FunctionSymbol>>()
                                       : file.sandbox.find_functions(file.descriptor, queries);
  size_t used = 0;
  for (const auto& [entry, count] : wanted) {
    if (matches) {
      *entry = plan_marker(file, *entry->marker, Matches(*matches).subspan(used, count));
    } else {
      entry->problem = file.unreadable().what();
    }
    used += count;
  }
}

}  // namespace

bool is_meant_for(const Marker& marker, const std::string& path) {
  if (marker.binary.starts_with('/')) {
    return marker.binary == path;
  }
  // libz.so.1 is a link to libz.so.1.3, and g++ one to x86_64-linux-gnu-g++-12.
  return std::ranges::any_of(split(marker.binary, '|'), [&path](std::string_view pattern) {
    const bool is_library = pattern.find(".so") != std::string_view::npos;
    return matches_glob(pattern, base_name(path)) ||
           (is_library ? matches_glob(std::string(pattern) + ".*", base_name(path))
                       : matches_glob(pattern, tool_name(path).name));
  });
}

FilePlan plan_file(SandboxClient& sandbox, int file, const std::string& path,
                   const Description& description, const std::vector<const Marker*>& markers) {
  const File subject{sandbox, file, printable(path), description};
  FilePlan plan;
  for (const Marker* marker : markers) {
    plan.entries.push_back({marker});
  }
  // Stock tools export the functions that presets and allocator probes need, so the small .dynsym
  // is searched first.
  plan_unfound_entries(subject, true, plan);
  if (description.has_symtab) {
    plan_unfound_entries(subject, false, plan);
  }
  split_calls(subject, plan);
  return plan;
}

}  // namespace phaseprof
