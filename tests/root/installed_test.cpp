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
            [ $(property MemoryMax) = $((1820 << 20)) ]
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
            sed -i 's/^#files = \[.*/files = ["own.toml"]/; s/^#repository.*/repository = "REPO"/' phaseprof.toml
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
    EXPECT_EQ(step("find $state -printf '%y %m %u:%g\\n' | sort -u"),
              "d 750 root:phaseprof\nf 640 root:phaseprof\n");
    step(R"(if runuser -u builder -- phaseprof report $state; then exit 1; fi
            runuser -u builder -g phaseprof -- phaseprof report $state --since 1h)");
  }

  void record_without_root() const {
    write("Makefile", "all: chain.o\n\t@./apple 300\nchain.o:\n\tgcc -O2 -c chain.c\n");
    EXPECT_THAT(step(R"(useradd neighbour; install -m 644 Makefile $SRC/chain.c /home/builder
            install -m 4755 $FIX/apple /home/builder; install $FIX/berry .
            systemd-run -q --unit neighbour --uid neighbour $PWD/berry 1000000
            as_builder -P phaseprof record -- make -s 2>&1; systemctl stop neighbour
            [ $(stat -c %U /home/builder/phaseprof.db) = builder ]; mv /home/builder/phaseprof.db .
            wait_until metric_reaches 'tool_cpu_seconds_total.*berry' 0.1)"),
                testing::AllOf(HasSubstr("gained privileges"), HasSubstr("phaseprof view")));
    EXPECT_EQ(phase("parse").text("endings"), "returned=1");
    const Folded stacks = folded();
    EXPECT_GE(stacks.count("cc1;*;main;toplev::main;*"), 5) << stacks.excerpt();
    EXPECT_EQ(stacks.count("*_[k]"), stacks.count("*;[kernel]_[k]")) << stacks.excerpt("*_[k]");
    EXPECT_EQ(step("grep -a -c -e berry -e apple_leaf phaseprof.db || true"), "0\n");
    EXPECT_EQ(stacks.count("apple*"), 0);
  }

  void refuse_faulty_clients() const {
    const std::string answers =
        step(R"script(install $FIX/{asker,chain} .; export PHASEPROF_SOCKET=/run/phaseprof/socket
            ask() { setpriv --reuid neighbour ./asker "$@"; }
            losses() { metric '(samples_total.*lost|events_lost_total|degraded_total.*stacks_dropped)'; }
            curl -sf $url/metrics | grep -c ^phaseprof_events_lost_total >/dev/null; before=$(losses)
            cp chain steady; ./steady 1000000 & steady=$!
            ask send Rnonsense; ask huge; ask stranger; ask flood 500 | uniq -c; ask crowd 100 | sort -u
            kill $steady; cp chain last; ./last 300; wait_until metric_reaches 'tool_cpu_seconds_total.*"last"' 0.1
            metric_reaches 'tool_cpu_seconds_total.*steady' 0.1; echo "lost $(($(losses) - before))")script");
    for (const char* text : {"Fthe request is not in a protocol", "has over 32768 bytes",
                             "Fthe request did not come from", "500 Fthat is no request",
                             "Fno request came within", "Fthis user already has 32", "lost 0\n"}) {
      EXPECT_THAT(answers, HasSubstr(text));
    }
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
            apt-get purge -y -q phaseprof; [ ! -e $state ]; [ ! -e /run/phaseprof ]; [ ! -e /etc/phaseprof/phaseprof.toml ])");
  }
};

TEST_F(Installed, FromTheTarball) {
  step(R"(useradd -m builder; tar -xf $(dirname $PP)/phaseprof-*.tar.xz; phaseprof-*/install
          systemctl -q is-enabled phaseprof; curl -sf $url/healthz; [ $(property MemoryMax) = $((1820 << 20)) ])");
  compile_as_another_user();
  step(
      R"(old=$(property MainPID); phaseprof-*/install; [ $(property MainPID) != $old ]; curl -sf $url/healthz)");
  check_the_window();
  step(R"(phaseprof-*/install --uninstall; ls $state/*.db /etc/phaseprof/phaseprof.toml
          if systemctl -q is-active phaseprof || gate_of | grep .; then exit 1; fi)");
}

TEST_F(Installed, FromInstallationToRemoval) {
  install();
  compile_as_another_user();
  add_a_marker_by_reload();
  check_the_window();
  record_without_root();
  refuse_faulty_clients();
  count_an_oom_kill();
  survive_a_kill_and_a_hang();
  remove();
  explain_lockdown();
}

}  // namespace
}  // namespace phaseprof::test
