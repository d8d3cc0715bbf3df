#include "sandboxed/function_search.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "sandboxed/compressed_sections.h"
#include "sandboxed/demangle.h"
#include "sandboxed/name_filter.h"
#include "sandboxed/symbols.h"
#include "unwind_tables/go_table.h"

namespace phaseprof {
namespace {

constexpr size_t kNearestCount = 3;
constexpr size_t kMaxComparedBytes = 200;

// All the functions of a file, from its ELF symbol tables and its Go function table.
class Functions {
 public:
  explicit Functions(int descriptor, bool exported_only = false)
      : elf_(descriptor),
        mini_debug_info_(exported_only ? std::nullopt : open_mini_debug_info(elf_)) {
    add_symbols(elf_, exported_only);
    if (mini_debug_info_) {
      add_symbols(*mini_debug_info_, false);
    }
    const std::optional<ElfLayout> layout = read_elf_layout(descriptor);
    if (const auto table = layout ? GoTable::open(descriptor, *layout) : std::nullopt) {
      go_functions_ = table->functions();
      std::erase_if(symbols_, [&](const RawSymbol& symbol) { return is_go(symbol.address); });
      for (const GoTable::Function& function : go_functions_) {
        go_names_.append(function.name).push_back('\0');
      }
      size_t position = 0;
      for (const GoTable::Function& function : go_functions_) {
        symbols_.push_back({function.start, function.size, &go_names_[position]});
        position += function.name.size() + 1;
      }
    }
    tables_.emplace_back(go_names_);
  }

  const std::vector<RawSymbol>& all() const { return symbols_; }
  const std::vector<std::string_view>& string_tables() const { return tables_; }

  bool is_go(uint64_t address) const {
    return !go_functions_.empty() && address >= go_functions_.front().start &&
           address <= go_functions_.back().start;
  }

  std::optional<FunctionSymbol> describe(const RawSymbol& symbol) const {
    const std::string_view name = symbol.name;
    const bool go = is_go(symbol.address);
    if (symbol.is_resolver || (!go && name.find(".cold") != std::string_view::npos)) {
      return std::nullopt;
    }
    const std::string_view plain = go ? name : plain_symbol(name);
    return FunctionSymbol{std::string(plain), demangle_name(plain), demangle_signature(plain),
                          ElfAddress{symbol.address}, symbol.size};
  }

 private:
  void add_symbols(const ElfFile& elf, bool exported_only) {
    append_function_symbols(elf, symbols_, exported_only);
    for (const ElfFile::Section& section : elf.sections()) {
      if (section.header.sh_type == SHT_STRTAB &&
          (!exported_only || (section.header.sh_flags & SHF_ALLOC) != 0)) {
        const std::span<const uint8_t> bytes = section.bytes();
        tables_.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      }
    }
  }

  ElfFile elf_;
  std::optional<ElfFile> mini_debug_info_;
  std::vector<GoTable::Function> go_functions_;
  std::string go_names_;
  std::vector<RawSymbol> symbols_;
  std::vector<std::string_view> tables_;
};

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

bool matches(const FunctionQuery& query, const RawSymbol& symbol, const FunctionSymbol& function) {
  const std::string wanted = without_spaces(query.text);
  const std::initializer_list<std::string> forms = {symbol.name, function.symbol, function.name,
                                                    function.signature};
  return std::ranges::any_of(forms, [&](const std::string& form) {
    const std::string text = without_spaces(form);
    return query.is_glob ? matches_glob(wanted, text) : text == wanted;
  });
}

// Go generates a wrapper of the same name for functions that assembly calls. This keeps the larger
// of the two, which is the real function.
void drop_go_wrappers(const Functions& functions, std::vector<FunctionSymbol>& found) {
  std::ranges::stable_sort(found, std::greater(), &FunctionSymbol::size);
  std::set<std::string> names;
  std::erase_if(found, [&](const FunctionSymbol& function) {
    return functions.is_go(raw(function.address)) && !names.insert(function.symbol).second;
  });
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at <= to.size(); ++at) {
      const size_t replace = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replace, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::vector<FunctionSymbol>> find_functions(int descriptor,
                                                        const std::vector<FunctionQuery>& queries) {
  const Functions functions(descriptor,
                            std::ranges::all_of(queries, &FunctionQuery::exported_will_do));
  std::vector<std::vector<FunctionSymbol>> answers;
  for (const FunctionQuery& query : queries) {
    const NameFilter filter(query.text, functions.string_tables());
    std::vector<FunctionSymbol>& found = answers.emplace_back();
    std::set<std::string> exported;
    std::set<ElfAddress> exported_at;
    for (const RawSymbol& symbol : functions.all()) {
      if (!filter.may_match(symbol.name)) {
        continue;
      }
      std::optional<FunctionSymbol> function = functions.describe(symbol);
      if (function && matches(query, symbol, *function)) {
        if (!symbol.is_local) {
          exported.insert(function->signature);
          exported_at.insert(function->address);
        }
        found.push_back(std::move(*function));
      }
    }
    // An optimizer may leave local fragments under an exported function's name. They are not entry
    // points, so they are dropped.
    std::erase_if(found, [&](const FunctionSymbol& function) {
      return exported.contains(function.signature) && !exported_at.contains(function.address);
    });
    drop_go_wrappers(functions, found);
    std::ranges::stable_sort(found, {}, &FunctionSymbol::address);
    const auto aliases = std::ranges::unique(found, {}, &FunctionSymbol::address);
    found.erase(aliases.begin(), aliases.end());
  }
  return answers;
}

std::vector<std::string> nearest_functions(int descriptor, const std::string& name) {
  const Functions functions(descriptor);
  const std::string_view wanted = std::string_view(name).substr(0, kMaxComparedBytes);
  std::set<std::pair<size_t, std::string>> nearest;
  for (const RawSymbol& symbol : functions.all()) {
    const std::optional<FunctionSymbol> function = functions.describe(symbol);
    if (!function || function->name.size() > kMaxComparedBytes) {
      continue;
    }
    // The commonest mistake is to leave out the namespace or package.
    const std::string_view text = function->name;
    const std::string_view last = text.substr(text.find_last_of(":.") + 1);
    nearest.emplace(std::min(edit_distance(wanted, text), edit_distance(wanted, last) + 1), text);
    if (nearest.size() > kNearestCount) {
      nearest.erase(std::prev(nearest.end()));
    }
  }
  std::vector<std::string> names;
  names.reserve(nearest.size());
  for (const auto& [distance, text] : nearest) {
    names.push_back(text);
  }
  return names;
}

}  // namespace phaseprof
