#include "pipeline/output_stages.h"

#include "model/row_edits.h"

namespace phaseprof {

void CountStage::run() {
  for (std::vector<UnnamedBatch> batches; shared_.queues.uncounted.take(batches, kNoTimeout);) {
    for (UnnamedBatch& each : batches) {
      shared_.plugins.observe(each.batch);
      shared_.queues.unnamed.push(std::move(each));
    }
  }
}

Namer::Sources NameStage::sources() {
  Namer::Sources sources{.own_root = shared_.files.roots().own(),
                         .keeps_code = shared_.options.keeps_code};
  sources.name_kernel_address = [this](uint64_t& address) {
    const std::optional<KernelSymbol> symbol = shared_.programs.name_kernel_address(address);
    address = symbol ? symbol->offset : 0;
    return symbol ? std::optional(symbol->name) : std::nullopt;
  };
  if (debuginfod_) {
    sources.fetch_debug_file = [this](const std::string& id) {
      return debuginfod_->fetch(id, [this](const std::string& text) { shared_.warn(text); });
    };
  }
  return sources;
}

void NameStage::run() {
  Namer namer(sources());
  for (std::vector<UnnamedBatch> batches; shared_.queues.unnamed.take(batches, kNoTimeout);) {
    for (auto& [batch, requests] : batches) {
      Rows names = namer.name(std::move(requests));
      shared_.status.unstored_bytes -= bytes_of(batch.rows);
      namer.demangle(batch.rows.subjects);
      shared_.status.unstored_bytes += bytes_of(batch.rows);
      for (const WarningRow& warning : names.warnings) {
        shared_.plugins.warn(warning.text);
      }
      shared_.status.unstored_bytes += bytes_of(names);
      append_rows(batch.rows, std::move(names));
      if (batch.forgets_frames) {
        namer.start_afresh();
      }
      shared_.queues.named.push(std::move(batch));
    }
  }
}

void StoreStage::run() {
  for (std::vector<Batch> batches; shared_.queues.named.take(batches, kNoTimeout);) {
    for (Batch& batch : batches) {
      const size_t bytes = bytes_of(batch.rows);
      shared_.plugins.output(std::move(batch));
      shared_.status.unstored_bytes -= bytes;
    }
  }
}

}  // namespace phaseprof
