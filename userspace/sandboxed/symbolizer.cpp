#include "sandboxed/symbolizer.h"

#include "sandboxed/demangle.h"
#include "sandboxed/x86_decoder.h"

namespace phaseprof {
namespace {

std::deque<ElfFile> open_all(const std::vector<Fd>& files) {
  std::deque<ElfFile> elves;
  for (const Fd& file : files) {
    elves.emplace_back(file.get());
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
  if (with_dwarf < elves_.size()) {
    const bool has_shared = with_dwarf + 1 < elves_.size();
    dwarf_.emplace(elves_[with_dwarf], has_shared ? &elves_.back() : nullptr);
  }
}

Symbolizer::Function Symbolizer::function_at(ElfAddress address) {
  if (const auto function = go_ ? go_->find(address) : std::nullopt) {
    return {function->start, function->size, function->name};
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
  if (symbol != nullptr && symbol->size != 0) {
    found = {symbol->address, symbol->size};
  } else if (const auto function = frames_.find(address)) {
    found = {function->start, function->size};
    // Symbols in assembly often have no size, so use the symbol at the start of the CFI entry. A
    // signal trampoline's CFI entry starts one byte before its symbol.
    const RawSymbol* first =
        symbols_.find(ElfAddress{function->start + (function->common->is_signal_frame ? 1 : 0)});
    symbol = symbol == nullptr && first != nullptr && first->size == 0 ? first : symbol;
  }
  if (symbol != nullptr) {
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
  if (!function.symbol.empty()) {
    result.functions[0].name = demangle_name(function.symbol) + (function.is_stub ? "@plt" : "");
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
