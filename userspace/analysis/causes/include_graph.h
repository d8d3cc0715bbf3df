// Which file includes which, as far as the samples of a whole build have shown it.
#pragma once

#include "analysis/causes/cause_totals.h"

namespace phaseprof {

using NameSet = absl::flat_hash_set<Name>;

class IncludeGraph {
 public:
  // The causes must outlive this.
  explicit IncludeGraph(const CauseTotals& causes);

  std::span<const Name> included_by_file(const Name& file) const;
  // The header and all that it includes, directly or not.
  NameSet closure(const Name& header) const;
  // The part of that closure which was never seen to arrive except through the header.
  NameSet exclusive_closure(const Name& header) const;

 private:
  const CauseTotals& causes_;
  absl::flat_hash_map<Name, std::vector<Name>> children_;
};

// The #include lines through which most of the header's time arrives, from a source file down.
std::vector<FileLine> costliest_route(const CauseTotals& causes, const Name& header);

}  // namespace phaseprof
