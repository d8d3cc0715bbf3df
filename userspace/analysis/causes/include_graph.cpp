#include "analysis/causes/include_graph.h"

namespace phaseprof {

IncludeGraph::IncludeGraph(const CauseTotals& causes) : causes_(causes) {
  for (const auto& [name, header] : causes.headers) {
    for (const auto& [place, total] : header.includes) {
      children_[place.first].push_back(name);
    }
  }
}

std::span<const Name> IncludeGraph::included_by_file(const Name& file) const {
  const auto found = children_.find(file);
  return found == children_.end() ? std::span<const Name>() : found->second;
}

NameSet IncludeGraph::closure(const Name& header) const {
  NameSet reached = {header};
  for (std::vector<Name> next = {header}; !next.empty();) {
    const std::span<const Name> children = included_by_file(next.back());
    next.pop_back();
    for (const Name& child : children) {
      if (reached.insert(child).second) {
        next.push_back(child);
      }
    }
  }
  return reached;
}

NameSet IncludeGraph::exclusive_closure(const Name& header) const {
  NameSet exclusive = closure(header);
  std::vector<Name> shared;
  for (const Name& each : exclusive) {
    const auto found = causes_.headers.find(each);
    const auto is_outside = [&](const auto& include) {
      return !exclusive.contains(include.first.first);
    };
    if (found != causes_.headers.end() && std::ranges::any_of(found->second.includes, is_outside)) {
      shared.push_back(each);
    }
  }
  // What a shared header includes is shared too.
  while (!shared.empty()) {
    const Name each = std::move(shared.back());
    shared.pop_back();
    if (each != header && exclusive.erase(each) != 0) {
      std::ranges::copy(included_by_file(each), std::back_inserter(shared));
    }
  }
  return exclusive;
}

std::vector<FileLine> costliest_route(const CauseTotals& causes, const Name& header) {
  constexpr size_t kMaxLength = 64;
  std::vector<FileLine> route;
  for (auto at = causes.headers.find(header);
       at != causes.headers.end() && route.size() < kMaxLength;) {
    const auto best = ranked(at->second.includes, &IncludeTotal::samples, 1);
    // Headers that include each other arrive in either order in different steps.
    if (best.empty() || best[0]->first.first == header ||
        std::ranges::count(route, best[0]->first.first, &FileLine::first) != 0) {
      break;
    }
    route.push_back(best[0]->first);
    at = causes.headers.find(route.back().first);
  }
  std::ranges::reverse(route);
  return route;
}

}  // namespace phaseprof
