#include "service/service.h"

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "capture/cpu_timer.h"
#include "capture/requirements.h"
#include "exporters/prometheus/metrics.h"
#include "pipeline/own_process.h"
#include "pipeline/pipeline.h"
#include "service/own_usage.h"
#include "service/routes.h"
#include "service/run_supervisor.h"
#include "service/state_directory.h"
#include "service/systemd_notice.h"
#include "steps/tool_use.h"

namespace phaseprof {
namespace {

using namespace std::chrono_literals;

// Even a pipeline that dozes makes a batch every 4 s.
constexpr Nanos kLongestFedSilence = 6s;
constexpr Nanos kLongestSilence = 15s;

Pace pace_of(const Config& config) {
  return {std::clamp<Nanos>(config.window / 30, 500ms, 2s)};
}

Nanos heartbeat_interval(const Config& config) {
  return std::min(pace_of(config).doze(), watchdog_timeout().value_or(Nanos::max()) / 4);
}

PipelineOptions pipeline_options(const Config& config) {
  const SearchPlaces places{"/usr/local/bin:/usr/bin:/bin", "", "/root", config.toolchains};
  return {.period = sampling_period(config.frequency),
          .pace = pace_of(config),
          .progress_interval = std::min<Nanos>(config.window / 4, 2s),
          .probes = {.markers = config.markers,
                     .causes = config.reads_causes,
                     .hits_per_second = config.marker_budget,
                     .places = places,
                     .keeps_searching = true},
          .owners = config.owners,
          .steps = {.keeps_commands = config.keeps_commands,
                    .is_one_build = false,
                    .builds = {config.builds.job_labels, config.builds.job_gap}},
          .watch = {.files = config.watches_files, .waits = config.watches_waits},
          .keeps_busy_intervals = config.keeps_busy_intervals,
          .keeps_code = false};
}

RunOptions run_options(const Config& config) {
  return {pipeline_options(config), config.cgroup,     config.window,
          config.retention,         config.max_series, config.builds};
}

// Ties the parts together, and answers to signals and to systemd on the main thread.
class Service {
 public:
  Service(const ConfigSource& source, const Log& log)
      : source_(source),
        log_(log),
        first_config_(read_config(source)),
        state_(first_config_.state_directory),
        metrics_need_token_(first_config_.metrics_need_token),
        server_(first_config_.listen, routes()) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { profiles_.stop(); }

  void run(const Fd& signals) {
    log_warnings(first_config_);
    builds_.recover(build_config_);
    archive_.open(first_config_.retention);
    runs_.start(run_options(first_config_));
    log_(fmt::format("recording {}; listening on {}", target_text(first_config_.cgroup),
                     server_.address()));
    notify_systemd("READY=1");
    while (next_signal(signals) == SIGHUP) {
      reload();
    }
    notify_systemd("STOPPING=1");
    runs_.finish();
    builds_.finish(build_config_);
  }

 private:
  Routes routes() {
    return {
        state_.token(),
        [this] { return metrics_need_token_.load(); },
        [this] { return health_problem(); },
        [this] {
          const OwnUsage usage = own_usage();
          return metrics_.scrape({usage.cpu, usage.resident_bytes, state_.bytes() + builds_.bytes(),
                                  runs_.probes(), runs_.is_target_present()});
        },
        &profiles_,
        &pages_};
  }

  std::string health_problem() const {
    if (!runs_.was_recording_within(kLongestSilence)) {
      return "not recording";
    }
    return runs_.is_target_present() ? "" : "not recording: the cgroup does not exist";
  }

  void log_warnings(const Config& config) const {
    for (const std::string& warning : config.warnings) {
      log_("warning: " + warning);
    }
  }

  int next_signal(const Fd& signals) {
    signalfd_siginfo received{};
    do {
      runs_.wait_and_tend(signals, heartbeat_interval_);
      // The watchdog is fed only while events are being handled.
      if (now() - runs_.heartbeat() < kLongestFedSilence) {
        notify_systemd("WATCHDOG=1");
      }
    } while (read(signals.get(), &received, sizeof(received)) <= 0);
    return static_cast<int>(received.ssi_signo);
  }

  // A new pipeline takes over, while metrics and clients carry on.
  void reload() {
    notify_systemd("RELOADING=1");
    try {
      const Config config = read_config(source_);
      log_warnings(config);
      if (config.listen != first_config_.listen ||
          config.state_directory != first_config_.state_directory) {
        log_("warning: listen and state_dir change only at a restart");
      }
      runs_.start(run_options(config));
      build_config_ = config.builds;
      heartbeat_interval_ = heartbeat_interval(config);
      metrics_need_token_ = config.metrics_need_token;
      metrics_.count_reload(true);
      log_("the config was reloaded");
    } catch (const Error& error) {
      metrics_.count_reload(false);
      log_(std::string("the old config stays: ") + error.what());
    }
    notify_systemd("READY=1");
  }

  const ConfigSource& source_;
  const Log& log_;
  const Config first_config_;
  StateDirectory state_;
  Metrics metrics_{version(), printable(kernel_release()), is_build_tool};
  LiveProfiles profiles_;
  Pages pages_{first_config_.state_directory};
  BuildConfig build_config_ = first_config_.builds;
  Nanos heartbeat_interval_ = heartbeat_interval(first_config_);
  BuildKeeper builds_{first_config_.state_directory, metrics_, log_};
  WindowArchive archive_{state_, metrics_, log_};
  RunSupervisor runs_{{metrics_, profiles_, archive_, builds_, log_}};
  std::atomic<bool> metrics_need_token_;
  HttpServer server_;
};

}  // namespace

void serve(const ConfigSource& source, const Log& log) {
  const Fd signals = take_over_signals({SIGHUP, SIGINT, SIGTERM}, {SIGPIPE, SIGXFSZ});
  require_privilege();
  prepare_own_process();
  Service(source, log).run(signals);
}

}  // namespace phaseprof
