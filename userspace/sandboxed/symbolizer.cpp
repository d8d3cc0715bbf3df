#include "sandboxed/symbolizer.h"

#include <fmt/format.h>

#include "base/text.h"
#include "sandboxed/compressed_sections.h"
#include "sandboxed/decoder.h"
#include "sandboxed/demangle.h"

namespace phaseprof {
namespace {

std::deque<ElfFile> open_all(const std::vector<Fd>& files) {
  std::deque<ElfFile> elves;
  for (const Fd& file : files) {
    elves.emplace_back(file.get());
  }
  if (std::optional<ElfFile> embedded = open_mini_debug_info(elves.at(0))) {
    elves.push_back(std::move(*embedded));
  }
  return elves;
}

std::vector<RawSymbol> function_symbols(const std::deque<ElfFile>& elves) {
  std::vector<RawSymbol> symbols;
  for (const ElfFile& elf : elves) {
    append_function_symbols(elf, symbols);
  }
  return symbols;
}

bool is_in_stub_section(const ElfFile& elf, ElfAddress address) {
  return std::ranges::any_of(elf.sections(), [address](const ElfFile::Section& section) {
    return raw(address) - section.header.sh_addr < section.header.sh_size &&
           section.name.starts_with(".plt");
  });
}

}  // namespace

Symbolizer::Symbolizer(std::vector<Fd> files)
    : files_(std::move(files)),
      elves_(open_all(files_)),
      layout_(read_elf_layout(files_.at(0).get()).value_or(ElfLayout())),
      frames_(files_[0].get(), layout_),
      go_(GoTable::open(files_[0].get(), layout_)),
      symbols_(function_symbols(elves_)) {
  const size_t with_dwarf = elves_[0].has_dwarf() ? 0 : 1;
  const auto readable = [this](size_t at) {
    std::optional<ElfFile> plain = open_compressed_dwarf(elves_[at]);
    return plain ? &elves_.emplace_back(std::move(*plain)) : &elves_[at];
  };
  if (with_dwarf < files_.size()) {
    const bool has_shared = with_dwarf + 1 < files_.size();
    dwarf_.emplace(*readable(with_dwarf), has_shared ? readable(files_.size() - 1) : nullptr);
  }
}

void Symbolizer::release_pages() const {
  for (const ElfFile& elf : elves_) {
    elf.release_pages();
  }
}

// A label covers the code up to the next label or function.
std::optional<RawSymbol> Symbolizer::label_at(ElfAddress address) {
  if (!labels_) {
    std::vector<RawSymbol> labels;
    for (const ElfFile& elf : elves_) {
      append_labels(elf, labels);
    }
    labels_.emplace(std::move(labels));
  }
  const RawSymbol* found = labels_->find(address);
  if (found == nullptr) {
    return std::nullopt;
  }
  RawSymbol label = *found;
  const uint64_t next =
      std::min(labels_->next_start(label.address), symbols_.next_start(label.address));
  label.size = std::min(label.size, next - label.address);
  return raw(address) - label.address < label.size ? std::optional(label) : std::nullopt;
}

Symbolizer::Function Symbolizer::function_at(ElfAddress address) {
  if (const auto function = go_ ? go_->find(address) : std::nullopt) {
    return {
        .start = function->start, .size = function->size, .symbol = function->name, .is_go = true};
  }
  const RawSymbol* symbol = nullptr;
  if (is_in_stub_section(elves_[0], address)) {
    if (!stubs_) {
      std::vector<RawSymbol> stubs;
      append_stub_symbols(elves_[0], stubs);
      stubs_.emplace(std::move(stubs));
    }
    symbol = stubs_->find(address);
  }
  if (symbol == nullptr) {
    symbol = symbols_.find(address);
  }
  Function found{raw(address)};
  std::optional<RawSymbol> label;
  if (symbol != nullptr && symbol->size != 0) {
    found = {symbol->address, symbol->size};
  } else if (const auto function = frames_.find(address)) {
    found = {function->start, function->size};
    // Symbols in assembly often have no size, so use the label at the start of the CFI entry. A
    // signal trampoline's CFI entry starts one byte before its symbol.
    const uint64_t first = function->start + (function->common->is_signal_frame ? 1 : 0);
    label = label_at(ElfAddress{first});
    symbol = label && label->address == first ? &*label : symbol;
  } else if (label = label_at(address); label) {
    symbol = &*label;
    found = {label->address, label->size};
  }
  if (symbol != nullptr) {
    found.source = symbols_.source_of(*symbol);
    found.symbol = plain_symbol(symbol->name);
    found.is_stub = symbol->is_stub;
  }
  return found;
}

AddressName Symbolizer::name(ElfAddress address) {
  const Function function = function_at(address);
  AddressName result{dwarf_ ? dwarf_->functions_at(address) : std::vector<SourceFunction>(),
                     ElfAddress{function.start}};
  result.functions.resize(std::max<size_t>(result.functions.size(), 1));
  SourceFunction& outermost = result.functions[0];
  if (!function.symbol.empty()) {
    const std::string name = demangle_name(function.symbol) + (function.is_stub ? "@plt" : "");
    // DWARF's variant is preferred, since it is the same wherever the function is inlined. But the
    // DWARF may be that of another function, which the linker has merged with this one.
    if (outermost.variant.empty() || outermost.name != name) {
      const std::string parameters = parameters_of(function.symbol, name);
      outermost.variant = parameters.empty() ? outermost.variant : parameters;
    }
    outermost.name = name;
  }
  for (SourceFunction& each : result.functions) {
    const std::string_view source =
        each.source.empty() && &each == &outermost ? function.source : each.source;
    if (function.is_go) {
      each.variant.clear();  // Go's names are complete.
    } else if (each.variant.empty() && !source.empty() &&
               each.name.find("::") == std::string::npos) {
      each.variant = fmt::format(" ({})", base_name(source));
    }
  }
  return result;
}

FunctionCode Symbolizer::code_of(ElfAddress address) {
  const Function function = function_at(address);
  const ElfAddress start{function.start};
  FunctionCode result{
      {start, read_program(files_[0].get(), layout_, start,
                           function.size <= FunctionCode::kMaxBytes ? function.size : 0)},
      function.is_stub ? "" : demangle_signature(function.symbol)};
  if (!dwarf_) {
    return result;
  }
  for (const Instruction& each : decode_instructions(result.code.bytes, function.start)) {
    const SourceFunction place = dwarf_->line_at(ElfAddress{each.address});
    if (result.lines.empty() || result.lines.back().line != place.line ||
        result.lines.back().source != place.source) {
      result.lines.push_back({ElfAddress{each.address}, place.source, place.line});
    }
  }
  return result;
}

}  // namespace phaseprof
