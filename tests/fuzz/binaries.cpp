#include "base/byte_reader.h"
#include "sandboxed/describe.h"
#include "sandboxed/disassembly.h"
#include "sandboxed/function_search.h"
#include "sandboxed/probe_plan.h"
#include "sandboxed/symbolizer.h"
#include "tests/fuzz/targets.h"
#include "unwind/expression.h"
#include "unwind/unwinder.h"

namespace phaseprof::fuzz {
namespace {

constexpr uint64_t kCodeAddress = 0x400000;
constexpr uint64_t kStackAddress = 0x7000000;
constexpr size_t kPlaces = 16;

// Its stack is full of addresses in the file.
SampleEvent sample_in(size_t file_size) {
  SampleEvent sample{.stack = {kStackAddress}};
  sample.registers.fill(kStackAddress + 64);
  for (uint64_t word = 0; word < 64; ++word) {
    const uint64_t address = kCodeAddress + word * 997 % (file_size + 1);
    const auto bytes = std::bit_cast<std::array<uint8_t, kWordBytes>>(address);
    sample.stack.bytes.insert(sample.stack.bytes.end(), bytes.begin(), bytes.end());
  }
  return sample;
}

void unwind_from(const std::vector<uint64_t>& offsets, std::string_view input) {
  const CodeFilePtr file = std::make_shared<CodeFile>(
      CodeFile{FileId{1}, CodeFile::Kind::kElf, "input", std::make_shared<Fd>(file_with(input))});
  AddressSpace memory;
  memory.map({kCodeAddress, kCodeAddress + input.size()}, {});
  SampleEvent sample = sample_in(input.size());
  Unwinder unwinder;
  std::vector<Frame> frames;
  for (const uint64_t offset : offsets) {
    sample.registers[kProgramCounter] = kCodeAddress + offset;
    unwinder.unwind(
        sample, memory, [&file](const Mapping&) -> const CodeFilePtr& { return file; }, frames);
  }
}

}  // namespace

void elf(std::string_view input) {
  const Fd file = file_with(input);
  describe(file.get());
  read_debug_frame(file.get());
  nearest_functions(file.get(), "main");
  std::vector<FunctionSymbol> functions =
      find_functions(file.get(), {{"*", true}, {"main"}, {"a::b(int)"}}).front();
  functions.resize(std::min(functions.size(), kPlaces));
  const ElfLayout layout = read_elf_layout(file.get()).value_or(ElfLayout());
  for (size_t at = 0; at < kPlaces; ++at) {
    functions.push_back({.address = ElfAddress{layout.text.address + 23 * at}});
  }
  std::vector<Fd> files;
  files.push_back(file_with(input));
  Symbolizer symbolizer(std::move(files));
  std::vector<PlanRequest> requests;
  std::vector<uint64_t> offsets;
  for (const FunctionSymbol& function : functions) {
    requests.push_back({function.address, function.size, true, true});
    offsets.push_back(raw(to_offset(layout, function.address).value_or(FileOffset{})) + 4);
    symbolizer.name(function.address);
  }
  disassemble(symbolizer.code_of(functions.front().address).code);
  disassemble(symbolizer.code_of(functions.back().address).code);
  plan_probes(file.get(), requests);
  unwind_from(offsets, input);
}

void cfi(std::string_view input) {
  ByteReader reader({reinterpret_cast<const uint8_t*>(input.data()), input.size()});
  const CommonFrameInfo common{.code_factor = reader.read_uleb(),
                               .data_factor = reader.read_sleb()};
  const uint64_t distance = reader.read_uleb();
  const std::span<const uint8_t> program = reader.rest();
  const SampleEvent sample = sample_in(input.size());
  StackMemory memory(sample);
  evaluate(program, sample.registers, memory, std::nullopt);
  for (const auto& expression : run_cfi_program(common, program, distance).expressions) {
    evaluate(expression, sample.registers, memory, distance);
  }
}

}  // namespace phaseprof::fuzz
