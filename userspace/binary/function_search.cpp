#include "binary/function_search.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <numeric>
#include <set>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/go_table.h"
#include "binary/symbols.h"

namespace phaseprof {
namespace {

constexpr size_t kNearestCount = 3;
constexpr size_t kMaxComparedBytes = 200;

// Every function that can be entered by a call, from whichever tables the file has.
class Functions {
 public:
  explicit Functions(int descriptor) : elf_(descriptor) {
    append_function_symbols(elf_, symbols_);
    const std::optional<ElfLayout> layout = read_elf_layout(descriptor);
    if (const auto table = layout ? GoTable::open(descriptor, *layout) : std::nullopt) {
      go_functions_ = table->functions();
      std::erase_if(symbols_, [&](const RawSymbol& symbol) { return is_go(symbol.address); });
      for (const GoTable::Function& function : go_functions_) {
        symbols_.push_back({function.start, function.size, function.name.c_str()});
      }
    }
  }

  const std::vector<RawSymbol>& all() const { return symbols_; }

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
  ElfFile elf_;
  std::vector<GoTable::Function> go_functions_;
  std::vector<RawSymbol> symbols_;
};

bool is_word_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
}

// A word that any matching symbol holds even when mangled, so that few need demangling.
std::string required_word(std::string_view query) {
  // Mangling abbreviates operators and the standard library's commonest names.
  if (query.find("operator") != std::string_view::npos || query.starts_with("std::")) {
    return {};
  }
  const size_t bracket = std::min(query.find_first_of("<([{"), query.size());
  const bool is_go_method = query.substr(0, bracket).ends_with('.');
  query = query.substr(0, is_go_method ? query.size() : bracket);
  const size_t last_part = query.rfind("::");
  const bool only_globs = query.find_first_not_of("*?", last_part + 2) == std::string_view::npos;
  if (last_part != std::string_view::npos && !only_globs) {
    query.remove_prefix(last_part + 2);
  } else if (query.find('*') != std::string_view::npos && !is_go_method && query.starts_with('*')) {
    // The glob may match inside parameters, whose built-in types are single letters when mangled.
    return {};
  }
  std::string_view longest;
  for (size_t at = 0; at < query.size(); ++at) {
    const size_t start = at;
    while (at < query.size() && is_word_byte(query[at])) {
      ++at;
    }
    longest = at - start > longest.size() ? query.substr(start, at - start) : longest;
  }
  return std::string(longest);
}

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

// Go wraps some functions for assembly callers under the same name. The larger is the real one.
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
  const Functions functions(descriptor);
  std::vector<std::vector<FunctionSymbol>> answers;
  for (const FunctionQuery& query : queries) {
    const std::string word = required_word(query.text);
    std::vector<FunctionSymbol>& found = answers.emplace_back();
    std::set<std::string> exported;
    std::set<ElfAddress> exported_at;
    for (const RawSymbol& symbol : functions.all()) {
      if (std::strstr(symbol.name, word.c_str()) == nullptr) {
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
    // An optimizer may leave local fragments of a function that go by its name, and are no entries.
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
    // Leaving out a namespace or a package is the commonest slip.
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
