phaseprof_library(exporters . phaseprof_analysis nlohmann_json::nlohmann_json PkgConfig::prometheus
  ZLIB::ZLIB)
phaseprof_embed_texts(phaseprof_exporters flame_graph_script
  ${CMAKE_CURRENT_SOURCE_DIR}/flame_graph/flame_graph.js)

# The web page: its template, its style and its bundled script each become a string literal.
set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${page}/src/*.ts)
add_custom_command(OUTPUT ${embedded}/page.js
  COMMAND ${ESBUILD} ${page}/src/main.ts --bundle --target=es2022 --minify --log-level=warning
          --outfile=${embedded}/page.js
  DEPENDS ${page_sources} VERBATIM)
set(parts template style script)
set(files ${page}/page.html ${page}/page.css ${embedded}/page.js)
foreach(part file IN ZIP_LISTS parts files)
  add_custom_command(OUTPUT ${embedded}/page_${part}.inc
    COMMAND ${CMAKE_COMMAND} -DFROM=${file} -DTO=${embedded}/page_${part}.inc
            -P ${PROJECT_SOURCE_DIR}/cmake/QuoteFile.cmake
    DEPENDS ${file} VERBATIM)
  target_sources(phaseprof_exporters PRIVATE ${embedded}/page_${part}.inc)
endforeach()
