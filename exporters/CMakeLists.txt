phaseprof_library(exporters . phaseprof_analysis nlohmann_json::nlohmann_json ZLIB::ZLIB)
phaseprof_library(prometheus prometheus phaseprof_analysis PkgConfig::prometheus)
phaseprof_embed_texts(phaseprof_exporters flame_graph_script
  ${CMAKE_CURRENT_SOURCE_DIR}/flame_graph.js)
