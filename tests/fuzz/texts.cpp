#include "base/duration.h"
#include "base/size.h"
#include "capture/decode.h"
#include "ipc/wire.h"
#include "naming/perf_map.h"
#include "probes/marker_file.h"
#include "probes/marker_flag.h"
#include "process/address_space.h"
#include "sandbox/answers.h"
#include "sandboxed/demangle.h"
#include "service/config.h"
#include "socket/request.h"
#include "steps/secrets.h"
#include "steps/tool_use.h"
#include "tests/fuzz/targets.h"

namespace phaseprof::fuzz {

void toml(std::string_view input) {
  attempt([input] { parse_marker_file(input, "markers.toml"); });
  // A config may name other files, which are not the fuzzer's to read.
  if (input.find("files") == std::string_view::npos) {
    const Fd file = file_with(input);
    read_config({path_of(file.get())});
  }
}

void command(std::string_view input) {
  std::vector<std::string> arguments;
  for (const std::string_view argument : split(input, '\0')) {
    arguments.emplace_back(argument);
  }
  const std::vector<Word> words = masked_words(arguments);
  read_tool_use(arguments.empty() ? "" : arguments.front(), words, 2);
  join_words(words);
  split_words(input, false);
}

void text(std::string_view input) {
  AddressSpace memory;
  for (MapEvent& mapping : parse_maps(input)) {
    memory.map(std::move(mapping), {});
  }
  PerfMap map;
  for (const std::string_view line : split(input, '\n')) {
    map.add_line(line);
    map.find(line.size());
    memory.find(line.size());
    matches_glob(std::string(line), std::string(input));
  }
  demangle_name(plain_symbol(input));
  demangle_signature(input);
  shorten(printable(input), input.size() / 2 + 4);
  attempt([input] { parse_duration(input); });
  attempt([input] { parse_time(input); });
  attempt([input] { parse_size(input); });
  attempt([input] { parse_marker_flag(MarkerKind::kSpan, "--phase", input); });
}

void messages(std::string_view input) {
  const std::span bytes(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  decode_bpf_record(bytes, true);
  decode_perf_record(bytes);
  decode_sighting(bytes);
  attempt([input] { wire::decode<Description>(input); });
  attempt([input] { wire::decode<std::vector<AddressName>>(input); });
  attempt([input] { wire::decode<std::vector<FunctionCode>>(input); });
  attempt([input] { wire::decode<std::vector<std::vector<FunctionSymbol>>>(input); });
  attempt([input] { wire::decode<std::vector<ProbePlan>>(input); });
}

void request(std::string_view input) {
  const RecordRequest parsed = parse_request(input);
  if (parse_request(request_text(parsed)) != parsed) {
    throw std::logic_error("a request changed on its way");
  }
}

}  // namespace phaseprof::fuzz
