// The package, in a guest that systemd has booted.
#include "tests/support/profile.h"

namespace phaseprof::test {
namespace {

using testing::HasSubstr;

class Installed : public ProfileTest {
 protected:
  void SetUp() override { ASSERT_TRUE(is_in_guest()) << "run this through tests/guest/run"; }

  std::string step(const std::string& script) const {
    return run(R"(url=http://127.0.0.1:19464; state=/var/lib/phaseprof
        property() { systemctl show --value -p $1 phaseprof; }
        has_restarted() { [ $(property NRestarts) = $1 ] && systemctl -q is-active phaseprof; }
        as_builder() { systemd-run -q --wait --collect --unit ci --uid builder --working-directory /home/builder "$@"; }
        trap '[ $? = 0 ] || journalctl -n 30 -u phaseprof' EXIT
        )" + script);
  }

  void install() const {
    step(R"(useradd -m builder; apt-get install -y -q $(dirname $PP)/phaseprof_*.deb
            systemctl -q is-active phaseprof; systemctl -q is-enabled phaseprof; curl -sf $url/healthz
            ls /usr/include/phaseprof.h /usr/share/{man/man1/phaseprof.1*,phaseprof/grafana/dashboard.json})");
    EXPECT_THAT(step(R"(. /usr/share/bash-completion/completions/phaseprof
                        COMP_WORDS=(phaseprof serve --st) COMP_CWORD=2 COMP_LINE='phaseprof serve --st' COMP_POINT=20
                        set +eu; $(complete -p phaseprof | grep -o '_[a-z_]*') phaseprof --st serve; echo "${COMPREPLY[@]}")"),
                HasSubstr("--state-dir"));
  }

  void compile_as_another_user() const {
    step(R"(install -m 644 $SRC/{places.c,burn.h} /home/builder; as_builder gcc -O2 -c places.c
            wait_until metric_reaches 'phase_duration_seconds_count.phase="parse",tool="cc1",unit="ci.service"' 1
            as_builder gcc -o places places.o
            wait_until metric_reaches 'phase_duration_seconds_count.phase="final link"' 1)");
  }

  void add_a_marker_by_reload() const {
    step(R"(install -o builder -m 700 $FIX/chain /home/builder; cd /etc/phaseprof
            printf '[[marker]]\nbinary = "/home/builder/chain"\nsymbol = "outer"\n' >own.toml
            sed -i 's/^#files.*/files = ["own.toml"]/; s/^#repository.*/repository = "REPO"/' phaseprof.toml
            systemctl reload phaseprof; wait_until metric_reaches 'reloads_total.*applied' 1
            as_builder -E REPO=ours /home/builder/chain 50
            wait_until metric_reaches 'phase_duration_seconds_count.phase="outer",repository="ours"' 1
            cp phaseprof.toml good; echo nonsense >>phaseprof.toml
            if systemctl reload phaseprof; then exit 1; fi
            mv good phaseprof.toml; curl -sf $url/healthz)");
  }

  void check_the_window() const {
    const Folded stacks = parse_folded(step("cat $state/*.folded"));
    EXPECT_GE(stacks.count("cc1;phase:*"), 10);
    EXPECT_GE(stacks.share("*;_start;*;main;toplev::main;*", "cc1;phase:*"), 0.95)
        << stacks.excerpt("cc1;*");
    EXPECT_EQ(step("stat -c '%a %U:%G' $state $state/* | uniq"),
              "750 root:phaseprof\n640 root:phaseprof\n");
    step(R"(if runuser -u builder -- phaseprof report $state; then exit 1; fi
            runuser -u builder -g phaseprof -- phaseprof report $state --since 1h)");
  }

  void count_an_oom_kill() const {
    step(
        R"(install $FIX/phases /home/builder; as_builder -p MemoryMax=50M /home/builder/phases memory || true
            wait_until metric_reaches 'tool_oom_kills_total.tool="phases"' 1)");
  }

  void survive_a_kill_and_a_hang() const {
    step(
        R"(cksum $state/2* >windows; old=$(gate_of); kill -KILL $(property MainPID) $old; wait_until has_restarted 1
            cksum $state/2* | grep -Ff windows | cmp - windows; phaseprof report $state 2>&1 >/dev/null | (! grep .)
            if grep -q "_$old/" /sys/kernel/tracing/uprobe_events; then exit 1; fi
            kill -STOP $(property MainPID); wait_until has_restarted 2; journalctl -u phaseprof | grep -i 'watchdog timeout')");
  }

  // There is no way out of lockdown, so this comes last.
  void explain_lockdown() const {
    EXPECT_THAT(
        step(
            R"(echo confidentiality >/sys/kernel/security/lockdown; $PP record -- true 2>&1 || true)"),
        HasSubstr("boot with lockdown=integrity"));
    EXPECT_THAT(step(R"(umount /sys/kernel/security; $PP doctor || true)"),
                HasSubstr("boot with lockdown=integrity"));
  }

  void remove() const {
    step(R"(apt-get remove -y -q phaseprof; ls $state/*.db /etc/phaseprof/phaseprof.toml
            if systemctl -q is-active phaseprof || grep phaseprof /sys/kernel/tracing/uprobe_events || gate_of | grep .; then exit 1; fi
            apt-get purge -y -q phaseprof; [ ! -e $state ]; [ ! -e /etc/phaseprof/phaseprof.toml ])");
  }
};

TEST_F(Installed, FromInstallationToRemoval) {
  install();
  compile_as_another_user();
  add_a_marker_by_reload();
  check_the_window();
  count_an_oom_kill();
  survive_a_kill_and_a_hang();
  remove();
  explain_lockdown();
}

}  // namespace
}  // namespace phaseprof::test
