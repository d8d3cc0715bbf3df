#include "binary/symbolizer.h"

#include "binary/demangle.h"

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

std::string Symbolizer::symbol_name(ElfAddress address, ElfAddress& start) {
  if (const auto function = go_ ? go_->find(address) : std::nullopt) {
    return function->name;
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
  if (symbol == nullptr) {
    if (const auto function = frames_.find(address)) {
      start = ElfAddress{function->start};
      // Assembly often leaves out a symbol's size. A signal trampoline's entry starts a byte early.
      symbol =
          symbols_.find(ElfAddress{function->start + (function->common->is_signal_frame ? 1 : 0)});
      symbol = symbol != nullptr && symbol->size == 0 ? symbol : nullptr;
    }
  }
  if (symbol == nullptr) {
    return {};
  }
  return demangle_name(plain_symbol(symbol->name)) + (symbol->is_stub ? "@plt" : "");
}

AddressName Symbolizer::name(ElfAddress address) {
  AddressName result{dwarf_ ? dwarf_->functions_at(address) : std::vector<SourceFunction>(),
                     address};
  result.functions.resize(std::max<size_t>(result.functions.size(), 1));
  std::string symbol = symbol_name(address, result.start);
  if (!symbol.empty()) {
    result.functions[0].name = std::move(symbol);
  }
  return result;
}

}  // namespace phaseprof
