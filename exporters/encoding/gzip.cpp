#include "exporters/encoding/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <limits>

#include "base/error.h"

namespace phaseprof {

std::string gzip(std::string_view bytes) {
  constexpr int kWindowBitsWithGzipHeader = MAX_WBITS + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (bytes.size() > std::numeric_limits<int>::max() ||
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWindowBitsWithGzipHeader, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw Error("the profile is too large to compress", "narrow it with --tool or --phase");
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace phaseprof
