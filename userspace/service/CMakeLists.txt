phaseprof_library(service . phaseprof_exporters phaseprof_prometheus phaseprof_pipeline
  PkgConfig::libmicrohttpd PkgConfig::libsystemd)
