#include "service/service.h"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "capture/cpu_timer.h"
#include "capture/requirements.h"
#include "exporters/prometheus/metrics.h"
#include "model/keys.h"
#include "pipeline/own_process.h"
#include "pipeline/pipeline.h"
#include "service/own_usage.h"
#include "service/routes.h"
#include "service/state_directory.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;
using Log = std::function<void(std::string_view)>;

constexpr Nanos kHeartbeatInterval = 1s;
constexpr Nanos kLongestFedSilence = 5s;
constexpr Nanos kLongestSilence = 15s;

PipelineOptions pipeline_options(const Config& config) {
  const SearchPlaces places{"/usr/local/bin:/usr/bin:/bin", "", "/root"};
  return {.target = config.cgroup.empty() ? Target() : cgroup_target(config.cgroup),
          .period = sampling_period(config.frequency),
          .probes = {.markers = config.markers,
                     .hits_per_second = config.marker_budget,
                     .places = places,
                     .keeps_searching = true},
          .owners = config.owners,
          .window = config.window,
          .keeps_commands = config.keeps_commands,
          .keeps_busy_intervals = config.keeps_busy_intervals};
}

std::vector<std::string> owner_labels(const OwnerRules& rules) {
  std::vector<std::string> labels = rules.labels;
  labels.insert(labels.end(), rules.unit ? 1 : 0, "unit");
  labels.insert(labels.end(), rules.container ? 1 : 0, "container");
  return labels;
}

class Service {
 public:
  Service(const ConfigSource& source, const Log& log)
      : source_(source),
        log_(log),
        config_(read_config(source)),
        options_(pipeline_options(config_)),
        state_(config_.state_directory),
        metrics_need_token_(config_.metrics_need_token),
        server_(config_.listen, routes()) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { profiles_.stop(); }

  void run(const Fd& signals) {
    state_.prune(config_.retention, now(CLOCK_REALTIME));
    start(options_);
    log_(fmt::format("recording {}; listening on {}", target_text(), server_.address()));
    sd_notify(0, "READY=1");
    for (int signal = next_signal(signals); signal == SIGHUP || signal == SIGTSTP;
         signal = next_signal(signals)) {
      if (signal == SIGHUP) {
        reload();
      } else {
        let_signal_act(signal);
      }
    }
    sd_notify(0, "STOPPING=1");
    stop();
  }

 private:
  Routes routes() {
    return {state_.token(),
            [this] { return metrics_need_token_.load(); },
            [this] { return now() - heartbeat_.load() < kLongestSilence; },
            [this] {
              const OwnUsage usage = own_usage();
              return metrics_.scrape({usage.cpu, usage.resident_bytes, state_.bytes(), probes_});
            },
            &profiles_,
            &pages_};
  }

  std::string target_text() const {
    return config_.cgroup.empty() ? "the whole host" : "cgroup " + printable(config_.cgroup);
  }

  // Returns 0 if the pipeline has failed.
  int next_signal(const Fd& signals) {
    std::array<pollfd, 2> sources = {
        {{signals.get(), POLLIN, 0}, {pipeline_->failure_descriptor(), POLLIN, 0}}};
    signalfd_siginfo received{};
    do {
      probes_ = pipeline_->probes();
      poll(sources.data(), sources.size(), milliseconds_until(now() + kHeartbeatInterval));
      // The watchdog is fed only while events are being handled and leases can be answered for.
      if (now() - heartbeat_.load() < kLongestFedSilence) {
        sd_notify(0, "WATCHDOG=1");
      }
    } while (sources[1].revents == 0 && read(signals.get(), &received, sizeof(received)) <= 0);
    return static_cast<int>(received.ssi_signo);
  }

  void start(const PipelineOptions& options) {
    metrics_.begin_run(config_.max_series, owner_labels(config_.owners));
    metrics_need_token_ = config_.metrics_need_token;
    window_.emplace(target_text());
    pipeline_.emplace(options, Pipeline::Listeners{[this](Batch batch) { store(std::move(batch)); },
                                                   [this](const std::string& warning) {
                                                     log_("warning: " + warning);
                                                   },
                                                   [this](const Batch& batch) {
                                                     metrics_.observe(batch);
                                                     heartbeat_ = now();
                                                   }});
    pipeline_->start();
    heartbeat_ = now();
    probes_ = pipeline_->probes();
  }

  void stop() {
    pipeline_->finish();
    pipeline_.reset();
  }

  void store(Batch batch) {
    const bool ends_window = batch.ends_window;
    window_->add(std::move(batch));
    profiles_.offer(*window_, ends_window);
    if (!ends_window) {
      return;
    }
    const Nanos start = window_->start();
    Rows rows = window_->close();
    const Nanos cpu = own_usage().cpu;
    rows.counters.push_back(
        {counter::kOverheadCpuNs, std::max(cpu - std::exchange(own_cpu_, cpu), Nanos()).count()});
    std::string failure;
    try {
      // Pruning comes first too, as it may be what makes room.
      if (!last_failure_.empty()) {
        state_.prune(config_.retention, now(CLOCK_REALTIME));
      }
      state_.write_window(start, std::move(rows));
      state_.prune(config_.retention, now(CLOCK_REALTIME));
    } catch (const Error& error) {
      failure = error.what();
    }
    metrics_.count_window(failure.empty());
    if (failure.empty() != last_failure_.empty()) {
      log_(failure.empty() ? "windows are being written again"
                           : "windows are being lost, but metrics go on: " + failure);
    }
    last_failure_ = failure;
    malloc_trim(0);
  }

  // The pipeline starts afresh, while metrics and clients carry on.
  void reload() {
    sd_notify(0, "RELOADING=1");
    const Config old = config_;
    try {
      Config config = read_config(source_);
      const PipelineOptions options = pipeline_options(config);
      if (config.listen != old.listen || config.state_directory != old.state_directory) {
        log_("warning: listen and state_dir change only at a restart");
      }
      stop();
      config_ = std::move(config);
      start(options);
      options_ = options;
      metrics_.count_reload(true);
      log_("the config was reloaded");
    } catch (const Error& error) {
      metrics_.count_reload(false);
      log_(std::string("the old config stays: ") + error.what());
      if (!pipeline_) {
        config_ = old;
        start(options_);
      }
    }
    sd_notify(0, "READY=1");
  }

  const ConfigSource& source_;
  const Log& log_;
  Config config_;
  PipelineOptions options_;
  StateDirectory state_;
  Metrics metrics_{version(), printable(kernel_release())};
  LiveProfiles profiles_;
  WindowPages pages_{config_.state_directory};
  std::optional<Window> window_;
  std::string last_failure_;
  Nanos own_cpu_{};
  std::atomic<bool> metrics_need_token_;
  std::atomic<Nanos> heartbeat_ = now() - kLongestSilence;
  std::atomic<size_t> probes_ = 0;
  HttpServer server_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

void serve(const ConfigSource& source, const Log& log) {
  const Fd signals =
      take_over_signals({SIGHUP, SIGINT, SIGTERM, SIGTSTP}, {SIGIO, SIGPIPE, SIGXFSZ});
  require_privilege();
  prepare_own_process();
  Service(source, log).run(signals);
}

}  // namespace phaseprof
