phaseprof_library(service . phaseprof_exporters phaseprof_pipeline PkgConfig::libmicrohttpd)
