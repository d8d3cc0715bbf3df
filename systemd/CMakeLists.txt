# What is installed beside the program and its header, and the Debian package of it all.
set(data ${CMAKE_INSTALL_DATADIR})
# The unit finds the program on systemd's own PATH, which has /usr/local/bin and /usr/bin.
install(FILES phaseprof.service DESTINATION lib/systemd/system)
install(FILES phaseprof.sysusers DESTINATION lib/sysusers.d RENAME phaseprof.conf)
install(FILES phaseprof.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completions/phaseprof.bash DESTINATION ${data}/bash-completion/completions RENAME phaseprof)
install(FILES completions/_phaseprof DESTINATION ${data}/zsh/vendor-completions)
install(FILES completions/phaseprof.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES phaseprof.toml DESTINATION ${data}/phaseprof)
install(DIRECTORY ../exporters/grafana DESTINATION ${data}/phaseprof)
install(FILES ../exporters/prometheus/alerts.yml ../exporters/prometheus/scrape.yml
  DESTINATION ${data}/phaseprof/prometheus)
install(DIRECTORY ../docs/ TYPE DOC)
# Only the package has this, as dpkg alone knows not to overwrite a config that was edited.
install(FILES phaseprof.toml DESTINATION /etc/phaseprof COMPONENT config EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The phaseprof project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "eBPF profiler for build hosts")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Whole stacks, and time and memory for each compiler phase, from unmodified builds.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, passwd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
