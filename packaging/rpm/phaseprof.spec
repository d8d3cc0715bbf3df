# scripts/package builds this from the tarball's files, and defines `tree` and `our_version`.
%global __os_install_post %{nil}
%global _build_id_links none
# Only `record --instrumented` uses this library, so a host may lack the glibc 2.35 that it needs.
%global __requires_exclude_from /libphaseprof-instrument.so$

Name: phaseprof
Version: %{our_version}
Release: 1
Summary: eBPF profiler for build hosts
License: See /usr/share/doc/phaseprof/licences
Requires(post): systemd

%description
Whole stacks, and time and memory for each compiler phase, from unmodified builds.

%install
mkdir -p %{buildroot}/usr
cp -a %{tree}/bin %{tree}/include %{tree}/lib %{tree}/share %{buildroot}/usr
mv %{buildroot}/usr/share/zsh/vendor-completions %{buildroot}/usr/share/zsh/site-functions
install -D -m 644 %{tree}/share/phaseprof/phaseprof.toml %{buildroot}/etc/phaseprof/phaseprof.toml

%post
[ -d /run/systemd/system ] || exit 0
systemd-sysusers /usr/lib/sysusers.d/phaseprof.conf
systemctl daemon-reload
# An upgrade leaves the service off if the administrator has turned it off.
if [ "$1" = 1 ]; then
  systemctl -q enable --now phaseprof || true
else
  systemctl try-restart phaseprof || true
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl -q disable --now phaseprof || true
fi

%postun
[ ! -d /run/systemd/system ] || systemctl daemon-reload

%files
%dir /etc/phaseprof
%config(noreplace) /etc/phaseprof/phaseprof.toml
/usr/bin/phaseprof
/usr/include/phaseprof.h
/usr/lib/cmake/phaseprof
/usr/lib/libphaseprof-instrument.so
/usr/lib/systemd/system/phaseprof.service
/usr/lib/systemd/system-generators/phaseprof-memory
/usr/lib/sysusers.d/phaseprof.conf
/usr/share/bash-completion/completions/phaseprof
/usr/share/fish/vendor_completions.d/phaseprof.fish
/usr/share/zsh/site-functions/_phaseprof
/usr/share/man/man1/phaseprof.1
/usr/share/phaseprof
/usr/share/doc/phaseprof
