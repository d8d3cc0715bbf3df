#include "runtimes/hotspot/jvm_code.h"

#include "base/byte_reader.h"
#include "runtimes/hotspot/java_names.h"

namespace phaseprof {
namespace {

// Answers are checked in the first walk that needs them in each such period, so that most walks
// read nothing.
constexpr Nanos kBlobPeriod = std::chrono::milliseconds(500);
constexpr Nanos kMethodPeriod = std::chrono::seconds(5);
constexpr uint8_t kFreeSegment = 0xff;
constexpr uint64_t kMaxBlobBytes = uint64_t{16} << 20;
constexpr uint64_t kMaxPlacesBytes = uint64_t{256} << 10;
constexpr size_t kMaxInlinedMethods = 64;
constexpr size_t kMaxJavaSymbolBytes = 512;
constexpr size_t kScopeHeadBytes = 10;  // Its first two numbers.

// HotSpot's UNSIGNED5: each byte counts 64 times the one before, and a small byte is the last.
// From version 20, every byte is stored as one more.
uint32_t read_unsigned5(ByteReader& reader, int version) {
  const uint32_t least = version >= 20 ? 1 : 0;
  uint32_t sum = 0;
  for (int shift = 0; shift <= 24; shift += 6) {
    const uint32_t byte = reader.read<uint8_t>();
    sum += (byte - least) << shift;
    if (byte < 192) {
      break;
    }
  }
  return sum;
}

}  // namespace

void JvmCode::begin_walk(Nanos time, size_t max_entries) {
  time_ = time;
  if (entries_ > max_entries) {
    entries_ = 0;
    blobs_.clear();
    methods_.clear();
  }
}

// Returns the address of the blob's header, or 0.
uint64_t JvmCode::find_blob(JvmMemory& memory, uint64_t address) const {
  for (const JvmLayout::Heap& heap : layout_.heaps) {
    if (address < heap.start || address >= heap.end) {
      continue;
    }
    uint64_t segment = (address - heap.start) >> heap.segment_bits;
    for (uint8_t back = 0; (back = memory.read<uint8_t>(heap.map + segment)) != 0;
         segment -= back) {
      if (back == kFreeSegment || back > segment) {
        return 0;
      }
    }
    return heap.start + (segment << heap.segment_bits) + layout_.block_bytes;
  }
  return 0;
}

JvmCode::Blob JvmCode::read_blob(JvmMemory& memory, uint64_t start) const {
  const auto number = [&](uint64_t field) -> uint64_t {
    return std::max(memory.read<int32_t>(start + field), 0);
  };
  Blob blob{.name = memory.text(memory.word(start + layout_.blob_name)),
            .start = start,
            .end = start + std::min(number(layout_.blob_size), kMaxBlobBytes),
            .frame_bytes = number(layout_.blob_frame_words) * sizeof(uint64_t),
            .code = memory.word(start + layout_.blob_code)};
  const uint64_t complete = number(layout_.blob_frame_complete);
  blob.frame_complete = complete != 0 ? blob.code + complete : 0;
  if (blob.name == "Interpreter") {
    blob.kind = Blob::Kind::kInterpreter;
  } else if (blob.name == "nmethod" || blob.name == "native nmethod") {
    blob.kind = Blob::Kind::kCompiled;
    blob.id = number(layout_.compiled_id);
    blob.method = memory.word(start + layout_.compiled_method);
    blob.deopt_handlers = {memory.word(start + layout_.compiled_deopt_handler),
                           memory.word(start + layout_.compiled_other_deopt_handler)};
    blob.original_pc_offset = number(layout_.compiled_original_pc);
  }
  return blob;
}

const JvmCode::Blob* JvmCode::blob_at(JvmMemory& memory, uint64_t address) {
  const int64_t period = time_ / kBlobPeriod;
  const auto next = blobs_.upper_bound(address);
  KnownBlob* known =
      next != blobs_.end() && next->second.blob.start <= address ? &next->second : nullptr;
  if (known != nullptr && known->period == period) {
    return &known->blob;
  }
  const size_t failures = memory.failures();
  const uint64_t start = find_blob(memory, address);
  Blob blob = start != 0 ? read_blob(memory, start) : Blob();
  // A freed blob is where the sample may well have been, a moment before.
  if (memory.failures() != failures || address < blob.start || address >= blob.end) {
    return known != nullptr ? &known->blob : nullptr;
  }
  if (known == nullptr || known->blob != blob) {
    for (auto old = blobs_.upper_bound(blob.start);
         old != blobs_.end() && old->second.blob.start < blob.end;) {
      old = blobs_.erase(old);
    }
    known = &blobs_[blob.end];
    known->blob = std::move(blob);
    ++entries_;
  }
  known->period = period;
  return &known->blob;
}

// The compiler describes every call and every point at which the thread can be stopped. For any
// other address this takes the next such point.
std::vector<uint64_t> JvmCode::read_inlined(JvmMemory& memory, const Blob& blob,
                                            uint64_t address) const {
  const auto part = [&](uint64_t field) {
    return blob.start + memory.read<uint32_t>(blob.start + field);
  };
  const uint64_t first = part(layout_.compiled_places);
  const std::vector<uint8_t> places =
      memory.bytes(first, std::min(part(layout_.compiled_places_end) - first, kMaxPlacesBytes));
  uint32_t scope = 0;
  ByteReader reader(places);
  const uint64_t stride = std::clamp<uint64_t>(layout_.place_bytes, 8, 64);
  for (uint64_t at = 0; at < places.size(); at += stride) {
    reader.seek(at + layout_.place_offset);
    if (blob.code + reader.read<int32_t>() >= address) {
      reader.seek(at + layout_.place_scope);
      scope = reader.read<uint32_t>();
      break;
    }
  }
  std::vector<uint64_t> methods;
  const uint64_t scopes = memory.word(blob.start + layout_.compiled_scopes);
  const uint64_t metadata = part(layout_.compiled_metadata);
  while (scope != 0 && methods.size() < kMaxInlinedMethods) {
    const std::vector<uint8_t> head = memory.bytes(scopes + scope, kScopeHeadBytes);
    ByteReader numbers(head);
    scope = head.empty() ? 0 : read_unsigned5(numbers, layout_.version);
    const uint64_t index = read_unsigned5(numbers, layout_.version);
    methods.push_back(memory.word(metadata + (index - 1) * sizeof(uint64_t)));
  }
  // A method that has just been made unusable may have lost its own pointer.
  const bool is_sound = !methods.empty() && (blob.method == 0 || methods.back() == blob.method);
  return is_sound ? methods : std::vector{blob.method};
}

const JvmCode::Place* JvmCode::place_at(JvmMemory& memory, const Blob& blob, uint64_t address) {
  // The walk may since have found another blob where this one was.
  const auto entry = blobs_.find(blob.end);
  if (entry == blobs_.end()) {
    return nullptr;
  }
  absl::flat_hash_map<uint64_t, Place>& places = entry->second.places;
  if (const auto known = places.find(address); known != places.end()) {
    return &known->second;
  }
  const size_t failures = memory.failures();
  Place place{memory.read<decltype(Place::code)>(address - Place::kBytesBefore), {}};
  if (blob.kind == Blob::Kind::kCompiled) {
    place.methods = read_inlined(memory, blob, address);
  }
  if (memory.failures() != failures) {
    return nullptr;
  }
  ++entries_;
  return &(places[address] = std::move(place));
}

std::string JvmCode::read_symbol(JvmMemory& memory, uint64_t symbol) const {
  const size_t length = memory.read<uint16_t>(symbol + layout_.symbol_length);
  const std::vector<uint8_t> text =
      memory.bytes(symbol + layout_.symbol_text, std::min(length, kMaxJavaSymbolBytes));
  return {text.begin(), text.end()};
}

const SourceFunction* JvmCode::method_at(JvmMemory& memory, uint64_t address) {
  const int64_t period = time_ / kMethodPeriod;
  const auto known = methods_.find(address);
  if (known != methods_.end() && known->second.period == period) {
    return &known->second.function;
  }
  const size_t failures = memory.failures();
  const uint64_t constant_part = memory.word(address + layout_.method_constant_part);
  const uint64_t pool = memory.word(constant_part + layout_.method_pool);
  const auto constant = [&](uint64_t field) {
    const uint64_t index = memory.read<uint16_t>(constant_part + field);
    return read_symbol(memory, memory.word(pool + layout_.pool_bytes + index * sizeof(uint64_t)));
  };
  const uint64_t holder = memory.word(pool + layout_.pool_class);
  const std::string class_name = read_symbol(memory, memory.word(holder + layout_.class_name));
  const std::string name = constant(layout_.method_name);
  const std::string signature = constant(layout_.method_signature);
  if (memory.failures() != failures || !signature.starts_with('(')) {
    return known != methods_.end() ? &known->second.function : nullptr;
  }
  // With its texts, a method takes the memory of several places.
  entries_ += known == methods_.end() ? 3 : 0;
  KnownMethod& method = methods_[address] = {
      {java_method_name(class_name, name), {}, 0, java_parameters(signature)}, period};
  return &method.function;
}

}  // namespace phaseprof
