# The unit finds the program on systemd's own PATH, which has /usr/local/bin and /usr/bin.
install(FILES phaseprof.service DESTINATION lib/systemd/system)
install(PROGRAMS phaseprof-memory DESTINATION lib/systemd/system-generators)
install(FILES phaseprof.sysusers DESTINATION lib/sysusers.d RENAME phaseprof.conf)
install(FILES phaseprof.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/phaseprof)
# Only the package has this, as dpkg alone knows not to overwrite a config that was edited.
install(FILES phaseprof.toml DESTINATION /etc/phaseprof COMPONENT config EXCLUDE_FROM_ALL)
